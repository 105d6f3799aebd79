#pragma once

#include <string_view>
#include <vector>

#include "gputopo/measurement.hpp"

namespace gputopo {

/// The two ends in a name such as `a@mlx5_0,b@mlx5_0.log`, `a_to_b.txt` or `ib_node1_node2.txt`, or
/// else in that of its folder. Empty if it has none.
std::vector<HostEnd> ends_in_file_name(std::string_view path);

}  // namespace gputopo
