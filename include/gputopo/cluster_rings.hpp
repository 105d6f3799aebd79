#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gputopo/cluster.hpp"
#include "gputopo/rings.hpp"

namespace gputopo {

/// How rings keep to their rails, where no two GPUs own one NIC.
enum class Rails {
  mirrored,  ///< Odd nodes enter by the NIC that even ones leave by.
  same_nic,  ///< A ring leaves through the GPU that it entered by, as NCCL's PXN does, if it can.
};

/// The ways of the rings through some nodes of a kind, in place of the usual ones.
struct RingTurns {
  std::vector<Ring> odd;  ///< Empty if each ring leaves by the rail that it enters by.
  /// They are the usual ones with rings 0 and 1 swapped, 2 and 3, and so on.
  bool paired = false;
  /// For the last two of an odd number of nodes, which lead back to the first node's rails.
  std::vector<Ring> next_to_last, last;
};

/// Rings through every rank of a cluster, with equal shares. One rank has no rings and no peak.
struct ClusterRings {
  /// By kind of node: each ring's way through such a node. Every kind has as many.
  std::vector<std::vector<Ring>> by_kind;
  HopClass hop_class = HopClass::fabric;  ///< The last that a hop inside a node needs.
  std::optional<double> peak;             ///< GB/s at which the most loaded link or NIC is full.
  std::optional<double> bound;            ///< No ring set over the same hops has a higher peak.
  /// The all-gather bus bandwidth that no algorithm can beat, from the narrowest cut.
  std::optional<double> cut_bound;
  std::string bottleneck;  ///< In words.
  Messages notes;
  std::vector<RingTurns> turns;  ///< By kind, or empty.

  /// Each ring's way through this node.
  const std::vector<Ring>& through(const Cluster& cluster, int node) const;
};

/// Rings that enter and leave each node by a GPU's own NIC. Between like nodes each stays on
/// one rail, or a note says where it does not. On one node they are best_rings'.
/// Throws Unavailable if a node has no usable NIC, and InputError if a NIC's speed is unknown.
ClusterRings cluster_rings(const Cluster& cluster, Rails rails = Rails::mirrored);

}  // namespace gputopo
