#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace gputopo {

/// A directed graph whose arcs are numbered in the order that they were added.
class FlowNetwork {
 public:
  explicit FlowNetwork(int vertices) : leaving_(vertices) {}
  void add_arc(int tail, int head);

  /// The maximum flow, or `enough` if it is at least that. The work done is added to `steps`.
  double max_flow(std::span<const double> capacities, int source, int sink, double enough,
                  std::int64_t& steps) const;
  /// By vertex: whether it is on the source's side of a minimum cut.
  std::vector<bool> min_cut(std::span<const double> capacities, int source, int sink) const;

 private:
  class Search;

  std::vector<std::vector<int>> leaving_;  // half-arcs: 2i is arc i, and 2i + 1 its reverse
  std::vector<int> head_;
};

}  // namespace gputopo
