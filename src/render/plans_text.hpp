#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "gputopo/select.hpp"

namespace gputopo {

/// Such as ` over PCIe`, to follow a ring's rate. Empty for the best class.
std::string_view over_hops(const Topology& topology, HopClass hops);
/// Such as `1.25 ms`.
std::string format_duration(double seconds);

/// Why these GPUs: the score, the weakest pair, and the gain over the first ones. A line each.
std::vector<std::string> explain_selection(const Topology& topology, const Selection& selection);

}  // namespace gputopo
