#pragma once

#include <vector>

#include "plan/graph/budgets.hpp"

namespace gputopo::nccl_graph {

/// What every channel of one graph must keep to.
struct Terms {
  int pattern = ring_pattern;
  double intra_speed = 0;
  double inter_speed = 0;
  PathType intra = PathType::sys;
  PathType inter = PathType::sys;
  bool crosses = false;  ///< It may leave by another NIC. Rings then come in mirrored pairs.
  int least = 1;         ///< Fewer channels are of no use.
  int most = max_rings;
};

/// As many channels as a bounded search fits into the budgets, or none if that is under `least`.
std::vector<Ring> pack_channels(const Budgets& budgets, const Terms& terms);

}  // namespace gputopo::nccl_graph
