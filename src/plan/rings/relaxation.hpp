#pragma once

#include "plan/rings/problem.hpp"

namespace gputopo {

/// The best rings where shares may differ and their number is free.
struct Relaxation {
  std::vector<Tour> tours;
  std::vector<double> shares;  ///< Beside `tours`. They add up to 1.
  double total = 0;            ///< What these shares carry.
  /// Channel prices under which every ring costs at least 1, so that the price of all capacity
  /// bounds the total. It is empty if that could not be proved.
  std::vector<double> prices;
  /// No rings that carry `total` have fewer indirect hops each.
  double indirect_floor = 0;
  /// What the rings' indirect hops, weighed by traffic, can fall by for each GB/s less.
  double indirect_slope = no_arc;

  /// No rings that carry this much, which is at most `total`, have fewer indirect hops each.
  double indirect_floor_at(double carried) const;
  /// The nearest set of so many rings with equal shares.
  std::vector<Tour> rounded(int count) const;
};

/// Solves it by column generation: a linear program over the rings found so far prices the
/// channels, and the cheapest ring under those prices joins them. `ceiling` and `indirect_floor`
/// are known bounds, at which it may stop.
Relaxation relax(const RingProblem& problem, const std::vector<Tour>& seeds, double ceiling,
                 double indirect_floor, std::int64_t& steps);

}  // namespace gputopo
