#pragma once

#include <span>
#include <vector>

#include "gputopo/topology.hpp"

namespace gputopo {

/// So many nodes that are alike. A topology of several hosts in one GPU fabric is one node.
struct NodeKind {
  Topology topology;
  std::vector<int> gpus;  ///< The job's GPUs on each node. Empty stands for all.
  int nodes = 1;
};

/// Nodes on a network that is taken as non-blocking. Ranks are numbered node by node, and within a
/// node by GPU index. Its size in memory grows with the kinds of node, not with their number.
class Cluster {
 public:
  /// Throws InputError for an unknown or repeated GPU, or past the limit of ranks.
  explicit Cluster(std::vector<NodeKind> kinds);

  /// With `gpus` filled in, ascending.
  std::span<const NodeKind> kinds() const { return kinds_; }
  int nodes() const { return first_node_.back(); }
  int ranks() const { return first_rank_.back(); }

 private:
  std::vector<NodeKind> kinds_;
  std::vector<int> first_node_;  // by kind, and then the total
  std::vector<int> first_rank_;
};

}  // namespace gputopo
