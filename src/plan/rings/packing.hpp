#pragma once

#include "plan/rings/problem.hpp"

namespace gputopo {

struct PackingGoal {
  std::vector<double> slots;      ///< By channel: the crossings that it has room for.
  double indirect_hops = no_arc;  ///< The most, over all rings.
  std::vector<double> guide;      ///< Channel prices that good rings keep low. It may be empty.
  /// By ring: the rails that it must enter and leave by. It may be empty.
  std::vector<std::pair<int, int>> rails;
};

/// Enough steps to reroute each ring so many times.
std::int64_t budget_for(const RingProblem& problem, int rings, int rounds);

/// Reroutes the rings, one at a time, until they fit the goal or the budget is spent. A channel
/// that stays overfull gets dearer, until some ring finds another way. True if they fit.
bool pack(const RingProblem& problem, const PackingGoal& goal, std::vector<Tour>& tours,
          std::int64_t budget, std::int64_t& steps);

/// The same for an even number of rings, of which each half is the other run backwards. That is a
/// far smaller search, and links are alike both ways, so it often finds what `pack` misses.
bool pack_mirrored(const RingProblem& problem, const PackingGoal& goal, std::vector<Tour>& tours,
                   std::int64_t budget, std::int64_t& steps);

}  // namespace gputopo
