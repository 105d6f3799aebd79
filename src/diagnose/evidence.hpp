#pragma once

#include <string>
#include <variant>

#include "gputopo/check.hpp"

namespace gputopo {

/// Tells a node from a result by its content. Throws InputError.
std::variant<NodeEvidence, Measurement> load_node_or_result(const std::string& source,
                                                            const LoadOptions& options);

}  // namespace gputopo
