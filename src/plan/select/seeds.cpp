#include "plan/select/seeds.hpp"

namespace gputopo {
namespace {

// One group, grown from a start and then improved by swaps.
class Draft {
 public:
  // The group must hold at least `quota` required candidates.
  Draft(const SearchSpace& space, std::vector<char> taken, int quota, int start)
      : space_(space), taken_(std::move(taken)), sum_to_(taken_.size()), quota_(quota) {
    add(start);
    while (count_of(members_) < space.size) add(best_addition());
    for (int round = 0; round < 4 * space.size && swap_once(); ++round) {
    }
    std::ranges::sort(members_);
  }

  const std::vector<int>& members() const { return members_; }
  double sum() const { return sum_; }

 private:
  void change(int candidate, int sign) {
    taken_[candidate] = sign > 0 ? 1 : 0;
    quota_ -= sign * space_.required[candidate];
    sum_ += sign * sum_to_[candidate];
    for (int other = 0; other < count_of(sum_to_); ++other) {
      sum_to_[other] += sign * space_.weights(candidate, other);
    }
  }

  void add(int candidate) {
    members_.push_back(candidate);
    change(candidate, 1);
  }

  int best_addition() const {
    int best = -1;
    for (int candidate = 0; candidate < count_of(taken_); ++candidate) {
      if (taken_[candidate] != 0 || (quota_ > 0 && space_.required[candidate] == 0)) continue;
      if (best < 0 || sum_to_[candidate] > sum_to_[best]) best = candidate;
    }
    return best;
  }

  bool swap_once() {
    double best_gain = 1e-12 * sum_;
    int* leaving = nullptr;
    int joining = -1;
    for (int& member : members_) {
      for (int other = 0; other < count_of(taken_); ++other) {
        const double gain = sum_to_[other] - space_.weights(member, other) - sum_to_[member];
        if (taken_[other] != 0 || gain <= best_gain) continue;
        if (quota_ + space_.required[member] - space_.required[other] > 0) continue;
        best_gain = gain;
        leaving = &member;
        joining = other;
      }
    }
    if (!leaving) return false;
    change(*leaving, -1);
    change(joining, 1);
    *leaving = joining;
    return true;
  }

  const SearchSpace& space_;
  std::vector<char> taken_;
  std::vector<double> sum_to_;
  int quota_;
  std::vector<int> members_;
  double sum_ = 0;
};

// Greed leaves the last group the worst candidates. This trades members of the weakest group for
// others, free or not, while both groups end above where it was.
class Balance {
 public:
  Balance(const SearchSpace& space, Groups& groups)
      : space_(space),
        groups_(groups),
        home_(space.weights.size(), -1),
        sums_(groups.size()),
        sum_to_(groups.size(), std::vector<double>(home_.size())) {
    for (int group = 0; group < count_of(groups); ++group) {
      for (const int member : groups[group]) shift(member, group, 1);
    }
  }

  bool trade() {
    const int weak = static_cast<int>(std::ranges::min_element(sums_) - sums_.begin());
    double best = sums_[weak] * (1 + tie_margin);
    std::optional<std::pair<int, int>> chosen;
    for (const int leaving : groups_[weak]) {
      for (int joining = 0; joining < count_of(home_); ++joining) {
        const int other = home_[joining];
        if (other == weak || (other < 0 && space_.required[leaving] != 0)) continue;
        const double after = std::min(sum_after(weak, leaving, joining),
                                      other < 0 ? unlimited : sum_after(other, joining, leaving));
        if (after <= best) continue;
        best = after;
        chosen = {leaving, joining};
      }
    }
    if (!chosen) return false;
    const auto [leaving, joining] = *chosen;
    const int other = home_[joining];
    if (other >= 0) replace(other, joining, leaving);
    replace(weak, leaving, joining);
    home_[leaving] = other;
    return true;
  }

 private:
  double sum_after(int group, int leaving, int joining) const {
    const auto& sum_to = sum_to_[group];
    return sums_[group] - sum_to[leaving] + sum_to[joining] - space_.weights(leaving, joining);
  }

  void replace(int group, int leaving, int joining) {
    *std::ranges::find(groups_[group], leaving) = joining;
    shift(leaving, group, -1);
    shift(joining, group, 1);
  }

  void shift(int candidate, int group, int sign) {
    if (sign > 0) home_[candidate] = group;
    sums_[group] += sign * sum_to_[group][candidate];
    for (int other = 0; other < count_of(home_); ++other) {
      sum_to_[group][other] += sign * space_.weights(candidate, other);
    }
  }

  const SearchSpace& space_;
  Groups& groups_;
  std::vector<int> home_;  // by candidate: its group, or -1
  std::vector<double> sums_;
  std::vector<std::vector<double>> sum_to_;  // by group and candidate
};

// Ascending, and each once.
std::vector<double> weights_above(const Square<double>& weights, double floor) {
  std::vector<double> found;
  for (int a = 0; a < weights.size(); ++a) {
    for (int b = 0; b < a; ++b) {
      if (weights(a, b) > floor) found.push_back(weights(a, b));
    }
  }
  return sorted_unique(std::move(found));
}

// A pair weighs 1 if it reaches the level, and else 0.
SearchSpace marked_from(SearchSpace space, double level) {
  for (int a = 0; a < space.weights.size(); ++a) {
    for (int b = 0; b < space.weights.size(); ++b) {
      space.weights(a, b) = space.weights(a, b) >= level ? 1 : 0;
    }
  }
  return space;
}

}  // namespace

Groups seed_groups(const SearchSpace& space, int tries) {
  const int candidates = space.weights.size();
  const int most_starts = std::clamp(4'000'000 / (candidates * candidates * space.size), 1, tries);
  std::vector<char> taken(candidates);
  Groups groups;
  int required = static_cast<int>(std::ranges::count(space.required, 1));
  while (count_of(groups) < space.groups) {
    const int quota = required - (space.groups - count_of(groups) - 1) * space.size;
    std::vector<int> best;
    double best_sum = -1;
    for (int start = 0, starts = 0; start < candidates && starts < most_starts; ++start) {
      const int twin = space.twin[start];
      if (taken[start] != 0 || (twin >= 0 && taken[twin] == 0)) continue;
      if (quota > 0 && space.required[start] == 0) continue;
      ++starts;
      const Draft draft(space, taken, quota, start);
      if (draft.sum() <= best_sum * (1 + 1e-12)) continue;
      best = draft.members();
      best_sum = draft.sum();
    }
    for (const int member : best) {
      taken[member] = 1;
      required -= space.required[member];
    }
    groups.push_back(std::move(best));
  }
  if (space.groups > 1) {
    Balance balance(space, groups);
    for (int round = 0; round < 4 * candidates && balance.trade(); ++round) {
    }
    for (auto& group : groups) std::ranges::sort(group);
  }
  std::ranges::sort(groups);
  return groups;
}

// A high sum may hide one weak pair, so this bisects for a level that every pair can reach.
Groups seed_by_weakest_pair(const SearchSpace& space) {
  constexpr int most_rounds = 12, tries = 64;
  Groups best = seed_groups(space);
  const auto levels = weights_above(space.weights, weakest_pair_score(space, best, false));
  auto low = levels.begin(), high = levels.end();
  for (int round = 0; round < most_rounds && low < high; ++round) {
    const auto level = low + (high - low) / 2;
    Groups groups = seed_groups(marked_from(space, *level), tries);
    const double reached = weakest_pair_score(space, groups, false);
    if (reached < *level) high = level;
    if (reached < *low) continue;
    best = std::move(groups);
    low = std::upper_bound(low, levels.end(), reached);
  }
  return best;
}

}  // namespace gputopo
