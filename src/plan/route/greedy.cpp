#include "plan/route/policies.hpp"

namespace gputopo {
namespace {

std::vector<int> best_linked_relays(const JobFabric& fabric, int from, int to) {
  std::vector<int> best;
  if (from < 0 || to < 0 || fabric.hops(from, to) != 2) return best;
  double highest = 0;
  for (const int relay : fabric.neighbours(from)) {
    if (fabric.hops(relay, to) != 1) continue;
    const double links = fabric.link_count(from, relay) + fabric.link_count(relay, to);
    if (links > highest) best.clear();
    highest = std::max(highest, links);
    if (links == highest) best.push_back(relay);
  }
  return best;
}

}  // namespace

// Row by row, pairs with one candidate are settled first. Each other pair then takes its least
// used candidate, the lowest on a tie.
Square<int> greedy_relays(const JobFabric& fabric, const std::vector<int>& devices) {
  Square<int> relays(count_of(devices), -1);
  std::vector<int> uses(fabric.devices());
  for (const bool forced : {true, false}) {
    for (int row = 0; row < relays.size(); ++row) {
      for (int column = 0; column < relays.size(); ++column) {
        const auto candidates = best_linked_relays(fabric, devices[row], devices[column]);
        if (candidates.empty() || (candidates.size() == 1) != forced) continue;
        relays(row, column) =
            std::ranges::min(candidates, {}, [&](int relay) { return uses[relay]; });
        ++uses[relays(row, column)];
      }
    }
  }
  return relays;
}

}  // namespace gputopo
