#pragma once

#include <optional>
#include <vector>

#include "gputopo/cluster.hpp"
#include "gputopo/rings.hpp"
#include "plan/predict/generations.hpp"

namespace gputopo {

/// How much is known of what sets a rate, the most first.
enum class Footing {
  firm,
  loose,         ///< An assumed rate, an uncompared link, or the switches of a large network.
  few_channels,  ///< NCCL gives one peer only some of its channels, which may not fill a link.
  congested,     ///< All of the traffic crosses the switches of a large network.
  through_cpus,  ///< Healthy CPUs differ sixfold in how fast they forward between GPUs.
};

/// The seconds that the most loaded link needs, at its generation's efficiency, for each GB.
struct TrafficCost {
  double seconds = 0;
  double at_peak = 0;                     ///< The same with every link at its peak.
  const LinkGeneration* limit = nullptr;  ///< The most loaded link's.
  Footing footing = Footing::firm;

  TrafficCost operator*(double times) const {
    return {seconds * times, at_peak * times, limit, footing};
  }
  /// The cost to an algorithm that gets only this share of the rate.
  TrafficCost at_share(double share) const { return {seconds / share, at_peak, limit, footing}; }
  TrafficCost at_best(Footing other) const;
};

/// The cost of two loads that run side by side.
TrafficCost slower_of(const TrafficCost& a, const TrafficCost& b);

/// The same where the second is that of a network's uplinks.
TrafficCost with_uplinks(const TrafficCost& cost, double seconds_at_peak);

/// What one kind of node makes each pattern of traffic cost.
struct NodeCosts {
  TrafficCost ring;        ///< For a GB over every hop of the rings.
  TrafficCost inside;      ///< The same, counting only hops between the node's GPUs.
  TrafficCost network;     ///< The same, counting only the ways in and out.
  TrafficCost ports;       ///< The same, counting only the NICs.
  TrafficCost all_to_all;  ///< For a GB in each rank's buffer.
  TrafficCost sendrecv;    ///< For a GB from each rank to the next.
  /// For a GB between each GPU and a switch that reduces, if one joins them.
  std::optional<TrafficCost> nvls;
  bool over_pcie = false;    ///< Some hop of the rings between its GPUs is.
  bool nic_via_cpu = false;  ///< Some ring enters a GPU from a CPU, by PCIe.
};

/// `ranks` counts those of the whole cluster.
NodeCosts node_costs(const NodeKind& kind, const std::vector<Ring>& rings, int ranks);

}  // namespace gputopo
