#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "gputopo/cluster.hpp"
#include "gputopo/rings.hpp"
#include "plan/predict/generations.hpp"

namespace gputopo {

/// What one kind of node makes each pattern of traffic cost. A cost is the seconds that its most
/// loaded link needs, at its generation's efficiency, for each GB.
struct NodeCosts {
  double ring = 0;        ///< For a GB over every hop of the rings.
  double inside = 0;      ///< The same, counting only hops between the node's GPUs.
  double network = 0;     ///< The same, counting only the ways in and out.
  double all_to_all = 0;  ///< For a GB in each rank's buffer.
  /// For a GB between each GPU and a switch that reduces, if one joins them.
  std::optional<double> nvls;
  Latency hop;  ///< Of the slowest hop between the node's GPUs.
  Latency launch;
  const LinkGeneration* ring_limit = nullptr;  ///< That of the rings' most loaded link.
};

/// `ranks` counts those of the whole cluster.
NodeCosts node_costs(const NodeKind& kind, const std::vector<Ring>& rings, int ranks);

}  // namespace gputopo
