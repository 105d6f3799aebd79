#pragma once

#include <string>

#include "plan/network/uplink_loads.hpp"
#include "plan/predict/curves.hpp"

namespace gputopo {

/// Groups of `size` ranks that are `stride` apart, which together hold every rank once.
struct GroupShape {
  Collective collective = Collective::all_reduce;
  int size = 2;
  int stride = 1;
};

/// For a GB over each hop of each group's rings, or in the direct collectives a GB of each rank.
struct GroupTraffic {
  ClusterCosts costs;           ///< As if the slowest group were a cluster. It has no tree's costs.
  double seconds_in_nodes = 0;  ///< What their fullest links need at their peaks.
  std::string fullest_in_nodes;
  UplinkLimit uplinks;
};

/// All groups run at once. Each plans its rings alone, as a communicator does. `network` may be
/// null.
GroupTraffic group_traffic(const Cluster& cluster, const ClusterNetwork* network, GroupShape shape);

}  // namespace gputopo
