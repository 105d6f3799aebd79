#pragma once

#include <string>
#include <vector>

#include "gputopo/select.hpp"

namespace gputopo {

/// Why these GPUs: the score, the weakest pair, and the gain over the first ones. A line each.
std::vector<std::string> explain_selection(const Topology& topology, const Selection& selection);

}  // namespace gputopo
