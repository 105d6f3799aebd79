#include "plan/rings/rails.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

#include "base/text.hpp"
#include "plan/rings/packing.hpp"

namespace gputopo {
namespace {

/// By ring: the rails that it enters and leaves by.
using RailEnds = std::vector<std::pair<int, int>>;

// The rings in an order whose second half has the first's ends swapped. Empty if there is none.
std::vector<int> in_mirrored_halves(const RailEnds& ends) {
  std::vector<int> first, second;
  for (int ring = 0; ring < count_of(ends); ++ring) {
    if (has(second, ring)) continue;
    const std::pair swapped{ends[ring].second, ends[ring].first};
    int other = ring + 1;
    while (other < count_of(ends) && (ends[other] != swapped || has(second, other))) ++other;
    if (other == count_of(ends)) return {};
    first.push_back(ring);
    second.push_back(other);
  }
  append(first, second);
  return first;
}

class RailFitter {
 public:
  RailFitter(const PosedRings& posed, std::vector<Tour> tours, double peak)
      : posed_(posed),
        network_(count_of(posed.stops)),
        tours_(std::move(tours)),
        share_(peak / count_of(tours_)) {
    // In order of rail, so that a ring tends to keep its rail from one kind to the next.
    std::ranges::stable_sort(tours_, {}, [&](const Tour& tour) { return ends_of(tour); });
    for (const Hop& hop : posed.problem.hops) {
      if (hop.nic < 0) continue;
      hop.from == network_ ? entries_[hop.rail].insert(hop.to) : exits_[hop.rail].insert(hop.from);
    }
  }

  RailEnds ends() const {
    RailEnds all;
    for (const Tour& tour : tours_) all.push_back(ends_of(tour));
    return all;
  }

  std::vector<Ring> rings() const { return rings_of(tours_); }

  /// Nothing if a short search finds no such rings.
  std::optional<std::vector<Ring>> fit(const RailEnds& wanted, double more_indirect = 1e-6) {
    if (!std::ranges::all_of(wanted, [&](const auto& ends) { return is_possible(ends); }))
      return std::nullopt;
    const RingProblem& problem = posed_.problem;
    PackingGoal goal{
        problem.slots(share_), problem.indirect_hops(tours_) + more_indirect, {}, wanted};
    const std::int64_t budget = budget_for(problem, count_of(tours_), 40);
    std::vector<Tour> tours = tours_;
    std::int64_t steps = 0;
    if (pack(problem, goal, tours, budget, steps)) return rings_of(tours);
    const std::vector<int> order = in_mirrored_halves(wanted);
    for (int i = 0; i < count_of(order); ++i) goal.rails[i] = wanted[order[i]];
    if (order.empty() || !pack_mirrored(problem, goal, tours, 4 * budget, steps))
      return std::nullopt;
    std::vector<Ring> rings(tours.size());
    for (int i = 0; i < count_of(order); ++i) rings[order[i]] = posed_.ring_of(tours[i]);
    return rings;
  }

 private:
  std::pair<int, int> ends_of(const Tour& tour) const {
    std::pair<int, int> ends;
    for (const int id : tour) {
      const Hop& hop = posed_.problem.hops[id];
      if (hop.nic >= 0) (hop.from == network_ ? ends.first : ends.second) = hop.rail;
    }
    return ends;
  }

  // A ring starts and ends on different stops, unless the node has only one.
  bool is_possible(std::pair<int, int> ends) {
    const std::set<int>&in = entries_[ends.first], &out = exits_[ends.second];
    return !in.empty() && !out.empty() && (network_ == 1 || in.size() > 1 || in != out);
  }

  std::vector<Ring> rings_of(const std::vector<Tour>& tours) const {
    std::vector<Ring> rings;
    for (const Tour& tour : tours) rings.push_back(posed_.ring_of(tour));
    return rings;
  }

  const PosedRings& posed_;
  int network_;
  std::vector<Tour> tours_;
  double share_;
  std::map<int, std::set<int>> entries_, exits_;  // by rail: the stops that have such a hop
};

// Links are alike both ways, so this loads them no more.
Ring run_backwards(Ring ring) {
  std::ranges::reverse(ring.gpus);
  std::swap(ring.nic_in, ring.nic_out);
  if (!ring.ways.empty()) std::reverse(ring.ways.begin(), ring.ways.end() - 1);
  return ring;
}

// Pairs each ring with the one that enters `stride` places on. `ends` becomes theirs.
std::optional<RailedRings> fit_in_pairs(RailFitter& fitter, RailEnds& ends, int stride) {
  const int count = count_of(ends);
  if (stride < 1 || count % (2 * stride) != 0) return std::nullopt;
  const auto partner = [&](int ring) {
    return ring / stride % 2 == 0 ? ring + stride : ring - stride;
  };
  RailEnds wanted = ends;
  for (int ring = 0; ring < count; ++ring) wanted[ring].second = ends[partner(ring)].first;
  const auto rings = fitter.fit(wanted);
  if (!rings) return std::nullopt;
  RailedRings railed{.turns = {.paired = true}};
  ends.clear();
  for (int ring = 0; ring < count; ++ring) {
    if (partner(ring) < ring) continue;
    append(railed.rings, {(*rings)[ring], (*rings)[partner(ring)]});
    append(railed.turns.odd, {(*rings)[partner(ring)], (*rings)[ring]});
    append(ends, {wanted[ring], wanted[partner(ring)]});
  }
  return railed;
}

// A ring that went from rail A to B goes on to C, which another has left free, and then back to A.
bool close_oddly(RailFitter& fitter, const RailEnds& ends, RingTurns& turns) {
  constexpr int most_searches = 4;
  const int count = count_of(ends);
  // Shift 0 swaps pairs of pairs, which leaves both turns in mirrored halves.
  const auto lender = [&](int ring, int shift) {
    return shift == 0 ? ring ^ 2 : (ring + shift) % count;
  };
  for (int shift = count % 4 == 0 ? 0 : 1, searches = 0; shift < count && searches < most_searches;
       ++shift) {
    RailEnds onward, back;
    for (int ring = 0; ring < count; ++ring) {
      const int third = ends[lender(ring, shift)].second;
      onward.emplace_back(ends[ring].second, third);
      back.emplace_back(third, ends[ring].first);
    }
    const auto stays = [](const auto& each) { return each.first == each.second; };
    searches += std::ranges::none_of(onward, stays) && std::ranges::none_of(back, stays);
    auto last = fitter.fit(back);
    auto next_to_last = last ? fitter.fit(onward) : std::nullopt;
    if (!next_to_last) continue;
    turns.next_to_last = std::move(*next_to_last);
    turns.last = std::move(*last);
    return true;
  }
  return false;
}

}  // namespace

RailedRings keep_to_rails(const PosedRings& posed, std::vector<Tour> tours, double peak,
                          bool closes_oddly) {
  RailFitter fitter(posed, std::move(tours), peak);
  RailEnds ends = fitter.ends(), same = ends;
  for (auto& [in, out] : same) out = in;
  if (auto rings = fitter.fit(same)) return {std::move(*rings)};
  std::optional<RailedRings> railed;
  for (const int stride : sorted_unique(std::vector{1, 2, count_of(ends) / 2})) {
    if (!railed) railed = fit_in_pairs(fitter, ends, stride);
  }
  if (!railed) {
    railed = {fitter.rings()};
    for (const Ring& ring : railed->rings) railed->turns.odd.push_back(run_backwards(ring));
  }
  if (!closes_oddly || close_oddly(fitter, ends, railed->turns)) return std::move(*railed);
  // With two rails, the last node must leave by the one it entered by, whatever hops that takes.
  for (auto& [in, out] : ends) out = in;
  if (auto last = fitter.fit(ends, no_arc)) {
    railed->turns.next_to_last = railed->turns.odd;
    railed->turns.last = std::move(*last);
  }
  return std::move(*railed);
}

const std::vector<Ring>& ClusterRings::through(const Cluster& cluster, int node) const {
  const int kind = cluster.kind_of(node);
  if (kind >= count_of(turns)) return by_kind.at(kind);
  const RingTurns& turn = turns[kind];
  const int from_end = cluster.nodes() - node;
  if (!turn.last.empty() && from_end <= 2) return from_end == 1 ? turn.last : turn.next_to_last;
  return node % 2 == 1 && !turn.odd.empty() ? turn.odd : by_kind[kind];
}

// Inside a kind the turns fit by their making, so only the hop after its last node can change rail.
std::optional<Message> rail_changes(const Cluster& cluster, const ClusterRings& rings) {
  constexpr int most_named = 3;
  std::vector<std::string> hops;
  int node = -1;
  for (const NodeKind& kind : cluster.kinds()) {
    node += kind.nodes;
    const int next = (node + 1) % cluster.nodes();
    const auto arriving = cluster.kinds()[cluster.kind_of(next)].topology.nics();
    const auto &ours = rings.through(cluster, node), &theirs = rings.through(cluster, next);
    std::vector<std::string> changes;
    for (std::size_t ring = 0; ring < ours.size(); ++ring) {
      const Nic &out = kind.topology.nics()[*ours[ring].nic_out],
                &in = arriving[*theirs[ring].nic_in];
      if (out.name == in.name || std::ranges::count(arriving, out.name, &Nic::name) == 0) continue;
      add_once(changes, printable(out.name + " to " + in.name));
    }
    if (changes.empty()) continue;
    hops.push_back(fmt::format("from node {} to node {} ({})", node, next, join(changes, ", ")));
  }
  if (hops.empty()) return std::nullopt;
  const int more = count_of(hops) - most_named;
  if (more > 0) hops.resize(most_named);
  return fmt::format("rings change rail {}{}, which needs switches that join the rails",
                     join(hops, " and "), more > 0 ? ", and on " + counted(more, "more hop") : "");
}

}  // namespace gputopo
