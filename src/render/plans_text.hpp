#pragma once

#include <string>
#include <vector>

#include "gputopo/rings.hpp"
#include "gputopo/select.hpp"

namespace gputopo {

std::string format_rings(const Topology& topology, const std::vector<int>& gpus,
                         const RingSet& rings);

/// Why these GPUs: the score, the weakest pair, and the gain over the first ones. A line each.
std::vector<std::string> explain_selection(const Topology& topology, const Selection& selection);

}  // namespace gputopo
