#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "plan/network/cluster_network_data.hpp"

namespace gputopo {

struct NodePort {
  int node = 0;
  int nic = 0;  ///< A position in its topology's NICs.
};

struct UplinkLimit {
  double seconds = 0;  ///< What the fullest uplinks need at their peak. 0 if none is loaded.
  std::string words;
};

/// The GB that leave and enter each domain of each tier. They spread over the uplinks of those of
/// its blocks that carry any. A port of unknown place loads nothing.
class UplinkLoads {
 public:
  /// Throws InputError if the network was made for another cluster.
  UplinkLoads(const Cluster& cluster, const ClusterNetwork& network);

  void send(NodePort from, NodePort to, double gigabytes);

  struct Member {
    NodePort port;
    double ranks = 0;  ///< How many send and receive by it.
  };
  /// So much from each rank to each on another node.
  void exchange(std::span<const Member> members, double gigabytes);

  UplinkLimit limit() const;

 private:
  int leaf_of(NodePort port) const { return data_.leaves[port.node][port.nic]; }

  const ClusterNetwork::Data& data_;
  std::vector<std::vector<std::array<double, 2>>> loads_;  // by tier and block: up and down
};

/// For a GB over every hop of the rings.
UplinkLimit ring_uplinks(const Cluster& cluster, const ClusterRings& rings,
                         const ClusterNetwork& network);
/// For a message of a GB up the rings' trees and down again.
UplinkLimit tree_uplinks(const Cluster& cluster, const ClusterRings& rings,
                         const ClusterNetwork& network);

/// Whether the uplinks limit the rings, whose peak and bottleneck it then sets.
bool heed_uplinks(const Cluster& cluster, const ClusterNetwork& network, ClusterRings& rings);
/// Lowers both bounds of rings across nodes to what the uplinks allow.
void bound_by_uplinks(const Cluster& cluster, const ClusterNetwork& network, ClusterRings& rings);

}  // namespace gputopo
