#include "plan/select/ties.hpp"

#include <map>
#include <numeric>

namespace gputopo {
namespace {

Merit rings_only(Merit merit) {
  merit.mean = 0;
  return merit;
}

bool is_weaker(const Merit& a, const Merit& b) { return compare(a, b) < 0; }

struct Standing {
  Groups groups;
  std::vector<Merit> merits;    // beside `groups`
  std::pair<int, int> sockets;  // those of each group added up, and those of all together
  Neighbourhood::Loss loss{};
};

bool beats(const Standing& one, const Standing& other) {
  const auto weakest_first = [](std::vector<Merit> merits) {
    std::ranges::stable_sort(merits, is_weaker);
    return merits;
  };
  const auto ours = weakest_first(one.merits), theirs = weakest_first(other.merits);
  for (std::size_t i = 0; i < ours.size(); ++i) {
    if (const int order = compare(rings_only(ours[i]), rings_only(theirs[i]))) return order > 0;
  }
  if (one.sockets != other.sockets) return one.sockets < other.sockets;
  if (const int by_mean = compare(ours.front(), theirs.front())) return by_mean > 0;
  return std::tie(one.loss, one.groups) < std::tie(other.loss, other.groups);
}

std::vector<int> members_of(const Groups& groups) {
  std::vector<int> members;
  for (const auto& group : groups) members.insert(members.end(), group.begin(), group.end());
  return members;
}

class TieBreaker {
 public:
  TieBreaker(const Neighbourhood& places, const SearchSpace& space, Judge& judge,
             const SearchResult& found)
      : places_(places),
        judge_(judge),
        bar_{rings_only(found.weakest), true},
        everyone_(space.twin.size()),
        best_(standing_of(found.groups, found.merits)) {
    std::iota(everyone_.begin(), everyone_.end(), 0);
    for (const int one : everyone_) {
      first_twin_.push_back(space.twin[one] < 0 ? one : first_twin_[space.twin[one]]);
    }
  }

  const Bar& bar() const { return bar_; }
  const Standing& best() const { return best_; }

  // Several groups may do best each on its own socket, or all together on one.
  void consider(const Groups& groups, std::vector<Merit> merits, bool rated) {
    judge_.steps += 200 + 40 * count_of(everyone_) * count_of(groups);
    std::vector<std::vector<int>> pools{everyone_};
    if (groups.size() > 1) pools.push_back(packed_twins(members_of(groups), everyone_));
    // One group's rings are known to be no better than the best's.
    if (groups.size() == 1 && !rated) {
      const double mean = merits[0].mean;
      merits[0] = bar_.merit;
      merits[0].mean = mean;
    }
    for (const auto& pool : pools) {
      const Groups moved = packed_groups(groups, pool);
      if (!beats(standing_of(moved, merits), best_)) continue;
      for (std::size_t i = 0; i < groups.size() && !rated; ++i) {
        merits[i] = judge_.rate(groups[i], merits[i], bar_);
        if (!bar_.cleared_by(merits[i])) return;
      }
      rated = true;
      if (Standing rival = standing_of(moved, merits); beats(rival, best_))
        best_ = std::move(rival);
    }
  }

 private:
  Standing standing_of(const Groups& groups, const std::vector<Merit>& merits) const {
    const std::vector<int> members = members_of(groups);
    Standing standing{{}, {}, {0, places_.sockets_of(members)}, places_.loss_of(members)};
    std::map<int, std::size_t> by_first;
    for (std::size_t i = 0; i < groups.size(); ++i) by_first[groups[i].front()] = i;
    for (const auto& [first, i] : by_first) {
      standing.groups.push_back(groups[i]);
      standing.merits.push_back(merits[i]);
      standing.sockets.first += places_.sockets_of(groups[i]);
    }
    return standing;
  }

  // The search takes twins in order of index, though any others of `pool` have the same rings.
  std::vector<int> packed_twins(const std::vector<int>& members,
                                const std::vector<int>& pool) const {
    struct Twins {
      int wanted = 0;
      std::vector<int> open;
    };
    std::map<int, Twins> by_first;
    for (const int member : members) ++by_first[first_twin_[member]].wanted;
    for (const int one : pool) {
      const auto twins = by_first.find(first_twin_[one]);
      if (twins != by_first.end()) twins->second.open.push_back(one);
    }
    // Those that leave no choice settle which sockets are in use anyway. Then the most go first.
    std::vector<const Twins*> order;
    order.reserve(by_first.size());
    for (const auto& [first, twins] : by_first) order.push_back(&twins);
    std::ranges::stable_sort(order, {}, [](const Twins* twins) {
      return std::pair(twins->wanted != count_of(twins->open), -twins->wanted);
    });
    std::vector<int> chosen;
    for (const Twins* twins : order) places_.pack(twins->open, twins->wanted, chosen);
    return sorted_unique(std::move(chosen));
  }

  Groups packed_groups(Groups groups, std::vector<int> pool) const {
    for (auto& group : groups) {
      group = packed_twins(group, pool);
      std::erase_if(pool, [&](int one) { return std::ranges::binary_search(group, one); });
    }
    return groups;
  }

  const Neighbourhood& places_;
  Judge& judge_;
  Bar bar_;
  std::vector<int> everyone_;
  std::vector<int> first_twin_;
  Standing best_;
};

}  // namespace

void break_ring_ties(const Neighbourhood& places, SearchSpace space, Judge& judge,
                     std::int64_t steps, SearchResult& result) {
  TieBreaker ties(places, space, judge, result);
  ties.consider(result.groups, result.merits, true);
  space.step_limit = std::min(space.step_limit, judge.steps + steps);
  visit_groups(space, judge, ties.bar().merit, [&](const Groups& groups, const auto& ceilings) {
    ties.consider(groups, ceilings, false);
  });
  result.groups = ties.best().groups;
  result.merits = ties.best().merits;
  result.weakest = std::ranges::min(result.merits, is_weaker);
}

}  // namespace gputopo
