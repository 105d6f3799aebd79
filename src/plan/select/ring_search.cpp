#include "plan/select/ring_search.hpp"

#include "plan/select/ports.hpp"
#include "plan/select/ring_judge.hpp"
#include "plan/select/seeds.hpp"
#include "plan/select/ties.hpp"

namespace gputopo {
namespace {

// No group beats its weakest port. So the choice by ports is the best if its rings fill them, as
// they do behind a switch. Those with a weaker port are then barred.
std::optional<SearchResult> search_by_ports(const FlawTable& flaws, RingJudge& judge,
                                            SearchSpace& space) {
  const std::vector<double>& ports = judge.ports();
  auto choice = choose_by_ports(space, ports, flaws);
  // A GPU off the fabric might spare a fault.
  if (!choice || (choice->faults > 0 && has(ports, 0.0))) return std::nullopt;
  SearchResult result{std::move(choice->groups)};
  for (const auto& group : result.groups) {
    const FlawTable::Toll toll = flaws.toll_of(group);
    const Bar filled{{.score = choice->weakest_port * toll.share, .faults = toll.faults}, true};
    const Merit merit = judge.rate(group, {.mean = pair_score(space, group, true)}, filled);
    if (!filled.cleared_by(merit) || merit.indirect_hops > 0) return std::nullopt;
    if (result.merits.empty() || compare(merit, result.weakest) < 0) result.weakest = merit;
    result.merits.push_back(merit);
  }
  if (choice->open) result.open = Merit{.score = *choice->open};
  for (const double port : ports) {
    space.barred.push_back(port < choice->weakest_port * (1 - tie_margin) ? 1 : 0);
  }
  return result;
}

void keep_higher(std::optional<Merit>& kept, const std::optional<Merit>& other) {
  if (other && (!kept || compare(*other, *kept) > 0)) kept = other;
}

}  // namespace

SearchResult search_by_rings(const Topology& topology, const PairTable& pairs,
                             const FlawTable& flaws, SearchSpace& space) {
  // A sort leaves little for ties to mend.
  constexpr std::int64_t steps_for_ties = 10'000'000, steps_after_sort = 1'000'000;
  SearchResult best;
  std::optional<Merit> open;
  for (const HopClass last : {HopClass::multi_hop, HopClass::pcie}) {
    prepare_ring_search(topology, pairs, flaws, last, space);
    RingJudge judge(topology, pairs, flaws, space, last);
    auto sorted = last == HopClass::pcie ? std::nullopt : search_by_ports(flaws, judge, space);
    SearchResult result =
        sorted ? *sorted : search_groups(space, judge, [&] { return seed_groups(space); });
    keep_higher(open, result.open);
    if (!sorted) keep_higher(open, judge.open());
    if (result.groups.empty()) continue;
    if (!best.groups.empty() && compare(result.weakest, best.weakest) <= 0) break;
    if (space.size < count_of(pairs.candidates)) {
      break_ring_ties(Neighbourhood(topology, pairs), space, judge,
                      sorted ? steps_after_sort : steps_for_ties, result);
    }
    best = std::move(result);
    // A ring over PCIe is better than a fault.
    if (sorted || best.weakest.faults == 0) break;
  }
  best.open = open;
  return best;
}

}  // namespace gputopo
