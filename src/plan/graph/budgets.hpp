#pragma once

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "plan/graph/listed_graph.hpp"
#include "plan/graph/node.hpp"

namespace gputopo::nccl_graph {

/// What one GB/s along a path takes from one budget.
struct Charge {
  int budget = 0;
  double weight = 1;
};

struct Path {
  PathType type = PathType::loc;
  std::vector<Charge> charges;
  bool exists = false;
  bool guessed = false;  ///< The source does not tell what NCCL will make of it.
};

/// A node as NCCL rates it: one path for each pair, and a budget for each direction of a link.
/// The budgets are NCCL's own figures, which lie below the peaks. Its tuner compares a file's
/// speeds with those that it finds for NVLS, so both must come from the same figures.
///
/// GPUs are positions in Node::gpus(), and NICs are positions in Topology::nics().
class Budgets {
 public:
  /// The node must outlive it.
  explicit Budgets(const Node& node);

  const Node& node() const { return node_; }
  int gpus() const { return static_cast<int>(hops_.size()); }
  /// The NICs that the library has a number for, in that order. Empty for a job of one node.
  const std::vector<int>& nets() const { return nets_; }
  const std::vector<double>& capacities() const { return capacities_; }

  const Path& hop(int from, int to) const { return hops_[from][to]; }
  const Path& way_in(int nic, int gpu) const { return ways_in_[nic][gpu]; }
  const Path& way_out(int gpu, int nic) const { return ways_out_[nic][gpu]; }
  /// Whether NCCL joins some of the GPUs by the network alone, as it does where they reach a NIC
  /// faster than each other. Each group is then a node, and no one graph file fits them all.
  bool splits_host() const { return splits_host_; }

  struct Rating {
    double top_speed = 0;  ///< The most that each channel can have.
    PathType intra = PathType::loc;
    PathType inter = PathType::pix;
    bool guessed = false;
  };
  /// Of channels that name their GPUs by index. With `inter_speed`, the network's hops have that
  /// speed, and the top speed is that of the others.
  Rating rate(const std::vector<Ring>& channels, int pattern,
              std::optional<double> inter_speed = std::nullopt) const;

 private:
  int budget(std::pair<int, int> key, double capacity);
  void charge(Path& path, const Route& route, PartId from, PartId to);
  void add_net(int nic);
  double width(const Path& path) const;
  bool find_split();

  const Node& node_;
  std::vector<int> nets_;
  std::map<std::pair<int, int>, int> budget_of_;
  std::vector<double> capacities_;
  std::vector<std::vector<Path>> hops_, ways_in_, ways_out_;
  bool splits_host_ = false;
};

}  // namespace gputopo::nccl_graph
