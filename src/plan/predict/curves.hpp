#pragma once

#include <cstdint>
#include <vector>

#include "gputopo/predict.hpp"
#include "plan/predict/node_costs.hpp"

namespace gputopo {

/// Where the narrowest range ends, as a share of the predicted rate.
inline constexpr double least_healthy_share = 0.7;

/// The constants that bench/bench_predictions.py fits to real sweeps. Times are microseconds.
struct Tuning {
  double launch = 4.4;              ///< What a call costs a thread for each GPU that it drives.
  double peer_launch = 0.58;        ///< What each peer of a direct exchange adds to that.
  double fabric_hop = 0.53;         ///< A hop on NVLink or xGMI, as a multiple of NCCL's figure.
  double pcie_hop = 0.83;           ///< The same on PCIe.
  double nic_latency = 6.1;         ///< What a NIC adds to NCCL's figure for a hop between nodes.
  double network_step = 8.3;        ///< The least for any step of a ring that spans nodes.
  double remote_peer = 9.8;         ///< What each peer in another node costs a direct exchange.
  double ll_network_share = 0.054;  ///< Of the bandwidth between nodes, under the LL protocol.
  double direct_share = 0.945;      ///< Of a ring's rate, for sends and receives.
  double ring_fill = 0.75;  ///< ProtocolCost::fill, as a multiple of the pipeline's latency.
  double chain_fill = 1.6;
  double tree_fill = 14;
  double ramp = 15;  ///< See Curve::ramp.
};

/// The slowest kind of node sets each cost.
struct ClusterCosts {
  int ranks = 0;
  int nodes = 0;
  int hosts = 0;
  int node_gpus = 0;        ///< The most of any node.
  bool nvidia = false;      ///< Some GPU is not known to be AMD's.
  NodeCosts worst;          ///< It has `nvls` only if every node has.
  double tree_uplinks = 0;  ///< The seconds that they need at their peak, for a GB by the trees.
};

ClusterCosts cluster_costs(const Cluster& cluster, const ClusterRings& rings,
                           const ClusterNetwork* network = nullptr);

/// One protocol's way to run an algorithm. Times are microseconds.
struct ProtocolCost {
  double latency = 0;
  double share = 1;  ///< Of the bandwidth.
  double fill = 0;   ///< What a pipeline takes to fill and drain, once its chunks are full-sized.
};

/// How the time of one collective by one algorithm grows with size. The quickest protocol counts.
struct Curve {
  Collective collective;
  Algorithm algorithm;
  TrafficCost cost;   ///< For each GB of the message.
  double launch = 0;  ///< Microseconds.
  double ramp = 0;    ///< A message of smaller chunks fills in at most this many transfer times.
  std::vector<ProtocolCost> protocols;

  double seconds(std::uint64_t bytes) const;
  PredictedRange range(std::uint64_t bytes) const;
};

std::vector<Curve> curves_of(const ClusterCosts& costs, const Tuning& tuning);

/// Bus bandwidth over size / time, as in nccl-tests.
double bus_factor(Collective collective, double ranks);

}  // namespace gputopo
