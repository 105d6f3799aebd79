#pragma once

#include <vector>

#include "plan/select/pair_table.hpp"

namespace gputopo {

/// The measured flaws of pairs among a search's candidates. An unmeasured GPU's hold for each of
/// its pairs.
class FlawTable {
 public:
  FlawTable(const Topology& topology, const Job& candidates, int group_size);

  /// The share of its score by which a group with this pair is ranked: 1 if sound, and 0 if faulty.
  double share(int a, int b) const { return shares_(a, b); }
  /// Those that occur between 0 and 1, ascending.
  const std::vector<double>& doubts() const { return doubts_; }
  /// Whether the two have the same flaws with every other candidate.
  bool alike(int a, int b) const;

  struct Toll {
    int faults = 0;
    double share = 1;  ///< The least of its other pairs.
  };
  /// Of an ascending group.
  Toll toll_of(const std::vector<int>& group) const;

 private:
  Square<double> shares_;
  std::vector<double> doubts_;
  std::vector<std::vector<int>> flawed_with_;  // by candidate: the later ones
};

}  // namespace gputopo
