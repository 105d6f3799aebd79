#pragma once

#include <functional>
#include <vector>

#include "base/collections.hpp"
#include "plan/rings/hops.hpp"

namespace gputopo {

/// The routes among a search's candidates, in brief.
struct PairTable {
  PairTable(const Topology& topology, Job gpus);

  /// The peak, less too little to outweigh a real difference: shorter PCIe paths come out higher.
  double nearness(int a, int b) const;

  Job candidates;
  Square<double> peak;  ///< 0 on the diagonal, and between hosts that no fabric joins.
  Square<PathKind> kind;
  std::vector<int> island;  ///< By candidate: the first that the GPU fabric joins it to.
};

/// Whether two candidates have the same entries for every other one.
template <typename Entry>
bool rows_agree(const Square<Entry>& table, int a, int b) {
  for (int other = 0; other < table.size(); ++other) {
    if (other != a && other != b && table(a, other) != table(b, other)) return false;
  }
  return true;
}

/// For SearchSpace::twin. Twins have equal weights to all others, and are `alike`.
std::vector<int> find_twins(const Square<double>& weights,
                            const std::function<bool(int, int)>& alike);

}  // namespace gputopo
