#pragma once

#include <optional>
#include <vector>

#include "gputopo/cluster_rings.hpp"

/// Who talks to whom in a cluster. No query takes longer for more nodes. Each throws InputError
/// for a rank, node, ring or tree that does not exist.
namespace gputopo {

/// The halves of NCCL's double binary tree. Each carries half of the data.
inline constexpr int trees_per_ring = 2;

struct TreeNeighbours {
  std::optional<int> parent;  ///< Nothing at the root.
  std::vector<int> children;

  bool operator==(const TreeNeighbours&) const = default;
};

struct RingNeighbours {
  int previous = 0;
  int next = 0;

  bool operator==(const RingNeighbours&) const = default;
};

/// A node's neighbours, as nodes, in tree 0 or 1 between so many nodes.
TreeNeighbours node_tree_neighbours(int nodes, int tree, int node);
int node_tree_root(int nodes, int tree);
/// The network hops from the root to the farthest node, in either tree.
int node_tree_depth(int nodes);

/// A ring goes through the nodes in order, from the last GPU of each to the first of the next.
RingNeighbours ring_neighbours(const Cluster& cluster, const ClusterRings& rings, int ring,
                               int rank);

/// A rank's neighbours, as ranks. Inside a node the tree is a chain in the ring's order. Its first
/// GPU, which owns the ring's NIC, also talks to the parent node and the child nodes.
TreeNeighbours tree_neighbours(const Cluster& cluster, const ClusterRings& rings, int ring,
                               int tree, int rank);

}  // namespace gputopo
