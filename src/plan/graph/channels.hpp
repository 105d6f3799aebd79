#pragma once

#include <string_view>
#include <vector>

#include "plan/graph/listed_graph.hpp"
#include "plan/graph/node.hpp"

namespace gputopo::nccl_graph {

/// One <graph> to write.
struct Graph {
  int pattern = ring_pattern;
  std::vector<Ring> channels;
  double intra_speed = 0;
  double inter_speed = 0;
  PathType intra = PathType::loc;
  PathType inter = PathType::pix;
};

struct Channels {
  /// Why there are none, and the library is left to its own search.
  std::string_view withheld;
  Graph rings;
  Graph trees;
  /// The library's own search should find rings that are as good.
  bool gains_nothing = false;
};

/// Throws InputError for a NIC that a ring needs and the given numbers leave out.
[[noreturn]] void refuse_unnumbered(const Nic& nic);

/// The rings and trees of one kind of node. Every kind of the cluster gets as many.
Channels plan_channels(const Cluster& cluster, const Node& node);

}  // namespace gputopo::nccl_graph
