#pragma once

#include <vector>

#include "plan/assign/view_graph.hpp"

namespace gputopo {

inline constexpr int unmatched = -1;

/// A maximum matching: for each rank, the number of its GPU or `unmatched`.
std::vector<int> match_ranks_to_gpus(const ViewGraph& graph);

}  // namespace gputopo
