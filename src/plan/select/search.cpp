#include "plan/select/search.hpp"

#include <cmath>

namespace gputopo {
namespace {

int compare_within(double a, double b, double margin) {
  return a > b + margin ? 1 : b > a + margin ? -1 : 0;
}

// Visits groups in dictionary order and keeps only strict gains, so ties go to the lowest indices.
class Search {
 public:
  Search(const SearchSpace& space, Judge& judge)
      : space_(space),
        judge_(judge),
        candidates_(space.weights.size()),
        taken_(space.barred),
        picks_(space.groups, std::vector<Pick>(space.size + 1)),
        merits_(space.groups),
        required_left_(static_cast<int>(std::ranges::count(space.required, 1))) {
    taken_.resize(candidates_);
    for (auto& group : picks_) {
      group[0] = {.missing = space.size,
                  .sum_to = std::vector<double>(candidates_),
                  .weakest_to = std::vector<double>(candidates_, unlimited)};
    }
  }

  SearchResult run(const std::function<Groups()>& seeds) {
    const Merit ceiling = judge_.ceiling(picks_[0][0], taken_);
    if (bar_.cleared_by(ceiling)) {
      try_seed(seeds());
      extend(0, 0);
    }
    if (stopped_) result_.open = ceiling;
    return std::move(result_);
  }

  void visit(const Merit& least, const GroupVisitor& visitor) {
    bar_ = {least, true};
    visitor_ = visitor;
    extend(0, 0);
  }

 private:
  Groups picked() const {
    Groups groups;
    for (const auto& group : picks_) groups.push_back(group.back().members);
    return groups;
  }

  void try_seed(const Groups& groups) {
    for (int group = 0; group < space_.groups; ++group) {
      for (int depth = 0; depth < space_.size; ++depth) push(group, depth, groups[group][depth]);
      merits_[group] = judge_.ceiling(picks_[group].back(), taken_);
    }
    if (accept_if_better()) bar_.tie_clears = true;
    for (const auto& group : groups) {
      for (const int member : group) release(member);
    }
  }

  void push(int group, int depth, int candidate) {
    const Pick& before = picks_[group][depth];
    Pick& pick = picks_[group][depth + 1];
    pick.members = before.members;
    pick.members.push_back(candidate);
    pick.missing = before.missing - 1;
    pick.next = candidate + 1;
    pick.pair_sum = before.pair_sum + before.sum_to[candidate];
    pick.weakest_pair = std::min(before.weakest_pair, before.weakest_to[candidate]);
    pick.sum_to.resize(candidates_);
    pick.weakest_to.resize(candidates_);
    for (int other = pick.next; other < candidates_; ++other) {
      const double weight = space_.weights(candidate, other);
      pick.sum_to[other] = before.sum_to[other] + weight;
      pick.weakest_to[other] = std::min(before.weakest_to[other], weight);
    }
    taken_[candidate] = 1;
    required_left_ -= space_.required[candidate];
    judge_.steps += 30 + 6 * (candidates_ - candidate);
  }

  void release(int candidate) {
    taken_[candidate] = 0;
    required_left_ += space_.required[candidate];
  }

  bool earlier_groups_clear(int group) const {
    return std::all_of(merits_.begin(), merits_.begin() + group,
                       [&](const Merit& merit) { return bar_.cleared_by(merit); });
  }

  void extend(int group, int depth) {
    const bool last_group = group + 1 == space_.groups;
    const int later_slots = (space_.groups - group) * space_.size - depth - 1;
    // Groups are kept in order of their first member, so nothing before that one is used later.
    const bool leads_the_rest = depth == 0 || last_group;
    const int first =
        depth == 0 && group > 0 ? picks_[group - 1][1].next : picks_[group][depth].next;
    int free = static_cast<int>(std::count(taken_.begin() + first, taken_.end(), 0));
    for (int candidate = first; free > (leads_the_rest ? later_slots : space_.size - depth - 1);
         ++candidate) {
      if (taken_[candidate] != 0) continue;
      --free;
      if (!earlier_groups_clear(group) || out_of_steps()) return;
      const int twin = space_.twin[candidate];
      if (twin < 0 || taken_[twin] != 0) {
        push(group, depth, candidate);
        if (required_left_ <= later_slots) descend(group, depth + 1);
        release(candidate);
      }
      if (leads_the_rest && space_.required[candidate] != 0) return;
    }
  }

  void descend(int group, int depth) {
    const Merit ceiling = judge_.ceiling(picks_[group][depth], taken_);
    if (!bar_.cleared_by(ceiling)) return;
    if (depth < space_.size) return extend(group, depth);
    merits_[group] = ceiling;
    if (group + 1 < space_.groups) return extend(group + 1, 0);
    if (visitor_) return visitor_(picked(), merits_);
    if (accept_if_better()) bar_.tie_clears = false;
  }

  // Rating may be dear, so it waits until every group has a ceiling above the bar.
  bool accept_if_better() {
    Merit weakest;
    for (int group = 0; group < space_.groups; ++group) {
      Merit& merit = merits_[group];
      merit = judge_.rate(picks_[group].back().members, merit, bar_);
      if (!bar_.cleared_by(merit)) return false;
      if (group == 0 || compare(merit, weakest) < 0) weakest = merit;
    }
    result_ = {picked(), merits_, weakest};
    bar_.merit = weakest;
    return true;
  }

  bool out_of_steps() {
    stopped_ = stopped_ || judge_.steps > space_.step_limit;
    return stopped_;
  }

  const SearchSpace& space_;
  Judge& judge_;
  int candidates_;
  std::vector<char> taken_;
  std::vector<std::vector<Pick>> picks_;  // by group and depth
  std::vector<Merit> merits_;             // of finished groups: ceilings, until they are rated
  int required_left_;
  Bar bar_;
  SearchResult result_;
  GroupVisitor visitor_;
  bool stopped_ = false;
};

}  // namespace

int compare(const Merit& a, const Merit& b) {
  const bool usable = a.tier != Merit::unusable && b.tier != Merit::unusable;
  if (usable && a.faults != b.faults) return a.faults < b.faults ? 1 : -1;
  if (a.tier != b.tier) return a.tier < b.tier ? 1 : -1;
  if (a.score != b.score) {
    const int by_score = compare_within(a.score, b.score, tie_margin * std::min(a.score, b.score));
    if (by_score != 0) return by_score;
  }
  const int by_hops = compare_within(b.indirect_hops, a.indirect_hops, 1e-5);
  return by_hops != 0 ? by_hops : compare_within(a.mean, b.mean, 1e-13 * std::min(a.mean, b.mean));
}

double pair_score(const SearchSpace& space, const std::vector<int>& group, bool by_mean) {
  double sum = 0;
  double least = unlimited;
  for (std::size_t i = 0; i < group.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      sum += space.weights(group[i], group[j]);
      least = std::min(least, space.weights(group[i], group[j]));
    }
  }
  return by_mean ? 2 * sum / (count_of(group) * (count_of(group) - 1)) : least;
}

double weakest_pair_score(const SearchSpace& space, const Groups& groups, bool by_mean) {
  double weakest = unlimited;
  for (const auto& group : groups) weakest = std::min(weakest, pair_score(space, group, by_mean));
  return weakest;
}

SearchResult search_groups(const SearchSpace& space, Judge& judge,
                           const std::function<Groups()>& seeds) {
  return Search(space, judge).run(seeds);
}

void visit_groups(const SearchSpace& space, Judge& judge, const Merit& least,
                  const GroupVisitor& visit) {
  Search(space, judge).visit(least, visit);
}

}  // namespace gputopo
