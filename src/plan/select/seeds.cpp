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

}  // namespace

std::vector<std::vector<int>> seed_groups(const SearchSpace& space) {
  const int candidates = space.weights.size();
  const int most_starts = std::max(1, 4'000'000 / (candidates * candidates * space.size));
  std::vector<char> taken(candidates);
  std::vector<std::vector<int>> groups;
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
  std::ranges::sort(groups);
  return groups;
}

}  // namespace gputopo
