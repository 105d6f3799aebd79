#include <fmt/format.h>

#include <bit>

#include "base/collections.hpp"
#include "base/text.hpp"
#include "gputopo/cluster_trees.hpp"
#include "gputopo/error.hpp"
#include "gputopo/limits.hpp"

namespace gputopo {
namespace {

void require_below(int number, int count, std::string_view noun) {
  if (number >= 0 && number < count) return;
  throw InputError(fmt::format("there is no {} {} among {}, numbered from 0", noun, number,
                               counted(count, noun)));
}

// An in-order binary tree below node 0, in which a node's lowest set bit gives its height.
TreeNeighbours in_first_tree(int nodes, int node) {
  TreeNeighbours found;
  if (node == 0) {
    if (nodes > 1) found.children.push_back(1 << (node_tree_depth(nodes) - 1));
    return found;
  }
  const int bit = node & -node;
  const int above = (node - bit) | (2 * bit);
  found.parent = above < nodes ? above : node - bit;
  if (bit > 1) found.children.push_back(node - bit / 2);
  int reach = bit / 2;
  while (node + reach >= nodes) reach /= 2;
  if (reach > 0) found.children.push_back(node + reach);
  return found;
}

// The second tree is the first one mirrored, or shifted for an odd count, so that the leaves of
// one do the forwarding in the other.
int relabelled(int nodes, int tree, int node, int shift) {
  if (tree == 0) return node;
  return nodes % 2 == 0 ? nodes - 1 - node : (node + shift + nodes) % nodes;
}

// One ring's way through each node, in ranks.
class RingChains {
 public:
  // A tree talks to other nodes from its first GPU alone, so it keeps to a rail by taking no turns.
  enum class Use { ring, tree };
  RingChains(const Cluster& cluster, const ClusterRings& rings, int ring, Use use)
      : cluster_(cluster), rings_(rings), ring_(ring), use_(use) {}

  std::vector<int> through(int node) const {
    std::vector<int> ranks;
    for (const int gpu : gpus_of(node)) ranks.push_back(cluster_.rank_of(node, gpu));
    if (count_of(ranks) != count_of(cluster_.kinds()[cluster_.kind_of(node)].gpus) ||
        sorted_unique(ranks).size() != ranks.size()) {
      throw InputError(fmt::format("ring {} does not visit each GPU of node {} once", ring_, node));
    }
    return ranks;
  }

 private:
  const std::vector<int>& gpus_of(int node) const {
    const int kind = cluster_.kind_of(node);
    require_below(ring_, kind < count_of(rings_.by_kind) ? count_of(rings_.by_kind[kind]) : 0,
                  "ring");
    return (use_ == Use::ring ? rings_.through(cluster_, node) : rings_.by_kind[kind])[ring_].gpus;
  }

  const Cluster& cluster_;
  const ClusterRings& rings_;
  int ring_;
  Use use_;
};

}  // namespace

TreeNeighbours node_tree_neighbours(int nodes, int tree, int node) {
  require_below(tree, trees_per_ring, "tree");
  require_below(node, nodes, "node");
  if (nodes > limits::ranks) throw InputError("more nodes than the limit of 1,048,576 ranks");
  TreeNeighbours found = in_first_tree(nodes, relabelled(nodes, tree, node, -1));
  if (found.parent) found.parent = relabelled(nodes, tree, *found.parent, 1);
  for (int& child : found.children) child = relabelled(nodes, tree, child, 1);
  return found;
}

int node_tree_root(int nodes, int tree) {
  require_below(tree, trees_per_ring, "tree");
  require_below(0, nodes, "node");
  return relabelled(nodes, tree, 0, 1);
}

int node_tree_depth(int nodes) {
  require_below(0, nodes, "node");
  return static_cast<int>(std::bit_width(static_cast<unsigned>(nodes - 1)));
}

RingNeighbours ring_neighbours(const Cluster& cluster, const ClusterRings& rings, int ring,
                               int rank) {
  const int node = cluster.site(rank).node;
  const int nodes = cluster.nodes();
  const RingChains chains(cluster, rings, ring, RingChains::Use::ring);
  const std::vector<int> chain = chains.through(node);
  const auto at = std::ranges::find(chain, rank);
  return {rank == chain.front() ? chains.through((node + nodes - 1) % nodes).back() : *(at - 1),
          rank == chain.back() ? chains.through((node + 1) % nodes).front() : *(at + 1)};
}

TreeNeighbours tree_neighbours(const Cluster& cluster, const ClusterRings& rings, int ring,
                               int tree, int rank) {
  const int node = cluster.site(rank).node;
  const TreeNeighbours outside = node_tree_neighbours(cluster.nodes(), tree, node);
  const RingChains chains(cluster, rings, ring, RingChains::Use::tree);
  const std::vector<int> chain = chains.through(node);
  const auto at = std::ranges::find(chain, rank);
  TreeNeighbours found;
  if (rank != chain.back()) found.children.push_back(*(at + 1));
  if (rank != chain.front()) {
    found.parent = *(at - 1);
    return found;
  }
  if (outside.parent) found.parent = chains.through(*outside.parent).front();
  for (const int child : outside.children) found.children.push_back(chains.through(child).front());
  return found;
}

}  // namespace gputopo
