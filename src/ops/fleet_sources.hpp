#pragma once

#include <string>
#include <vector>

namespace gputopo {

/// False for a KFD directory, which is one node.
bool is_fleet_folder(const std::string& source);

/// The files and KFD directories at any depth below a folder, in order of name. Hidden ones are
/// left out. A folder that cannot be listed stands for itself, so that loading it says why.
std::vector<std::string> sources_in_folder(const std::string& folder);

/// Throws InputError for a pipe or the like, whose reading might never end.
void require_plain_file(const std::string& source);

}  // namespace gputopo
