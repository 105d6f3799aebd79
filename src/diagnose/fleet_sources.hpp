#pragma once

#include <string>
#include <variant>
#include <vector>

#include "gputopo/check.hpp"

namespace gputopo {

/// False for a KFD directory, which is one node.
bool is_fleet_folder(const std::string& source);

/// The files and KFD directories at any depth below a folder, in order of name. Hidden ones are
/// left out. A folder that cannot be listed stands for itself, so that loading it says why.
std::vector<std::string> sources_in_folder(const std::string& folder);

/// Tells a node from a result by its content. Throws InputError.
std::variant<NodeEvidence, Measurement> load_node_or_result(const std::string& source,
                                                            const LoadOptions& options);

}  // namespace gputopo
