#pragma once

#include <map>
#include <utility>
#include <vector>

#include "plan/route/fabric.hpp"

namespace gputopo {

/// Times that differ by less than this fraction are equal.
inline constexpr double route_tolerance = 1e-6;

/// FBGEMM's relay for each ordered pair of GPUs, given the device of each. -1 where the pair
/// needs none, or more than one.
Square<int> greedy_relays(const JobFabric& fabric, const std::vector<int>& devices);

/// Moves transfers among their paths of fewest relays, never for the worse. `bound` is a time that
/// is known to be needed. Gives the least time that any choice could take.
double choose_relays(RouteProblem& problem, double bound);

struct PathShare {
  Channels path;
  double share;
};

struct SplitRoutes {
  /// For each pair of devices. Empty if the transfers' present paths stand.
  std::map<std::pair<int, int>, std::vector<PathShare>> paths;
  double seconds = 0;
  double bound = 0;
};

/// The best that any number of paths can do.
SplitRoutes split_routes(const RouteProblem& problem);

}  // namespace gputopo
