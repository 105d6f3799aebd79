#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "gputopo/cluster_rings.hpp"
#include "gputopo/network.hpp"

namespace gputopo {

/// The hosts that a job has on one node of this kind: 1, unless a GPU fabric joins several.
int hosts_per_node(const NodeKind& kind);

/// A cluster's nodes as hosts of a network. It is immutable, and cheap to copy.
class ClusterNetwork {
 public:
  /// `hosts` are those of each node in turn. Throws InputError for a wrong count or a host that the
  /// network lacks, and Unavailable for hosts that it does not join.
  ClusterNetwork(const Cluster& cluster, const Network& network,
                 const std::vector<std::string>& hosts);

  /// With the NICs down that the network lacks, and the rest no faster than their cables. Planners
  /// take this cluster, or what `without` makes of it.
  const Cluster& cluster() const;
  /// What the network leaves unknown, and which hosts are cabled unlike the others.
  std::span<const Message> notes() const;

  struct Data;
  const Data& data() const { return *data_; }

 private:
  std::shared_ptr<const Data> data_;
};

/// As cluster_rings, with the peak, bounds and bottleneck also heeding the network's uplinks.
ClusterRings cluster_rings(const Cluster& cluster, const ClusterNetwork& network);

}  // namespace gputopo
