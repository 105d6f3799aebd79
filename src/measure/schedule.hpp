#pragma once

#include <optional>
#include <vector>

#include "gputopo/topology.hpp"

/// Which copies may run at once. It is pure.
namespace gputopo {

struct PairToSchedule {
  int from = 0;  ///< A GPU's index.
  int to = 0;
  bool alone = false;  ///< Its path is not the topology's, as without peer access.
};

/// Rounds of positions in `pairs`. The pairs of a round share no direction of a link, no sending
/// device and no receiving device. A pair whose path is unknown has a round to itself.
std::vector<std::vector<int>> schedule_rounds(const Topology& topology,
                                              const std::vector<PairToSchedule>& pairs,
                                              bool both_ways);

}  // namespace gputopo
