#include "plan/select/pair_judges.hpp"

#include <functional>
#include <numeric>

namespace gputopo {
namespace {

// Moves the `count` highest values to the front, the least of them last.
void bring_forward(std::vector<double>& values, int count) {
  std::nth_element(values.begin(), values.begin() + count - 1, values.end(), std::greater<>());
}

}  // namespace

MeanJudge::MeanJudge(const SearchSpace& space)
    : candidates_(space.weights.size()),
      size_(space.size),
      stride_(1 + candidates_ * candidates_ / 1000 * size_ / 500),
      top_sums_(static_cast<std::size_t>(candidates_ / stride_ + 1) * candidates_ * size_) {
  for (int candidate = 0; candidate < candidates_; ++candidate) {
    std::vector<double> highest;
    for (int first = candidates_ - 1; first >= 0; --first) {
      const double weight = space.weights(candidate, first);
      highest.insert(std::ranges::upper_bound(highest, weight, std::greater<>()), weight);
      if (count_of(highest) >= size_) highest.pop_back();
      if (first % stride_ != 0) continue;
      double* sums = &top_sums_[((first / stride_) * candidates_ + candidate) * size_];
      std::partial_sum(highest.begin(), highest.end(), sums + 1);
    }
  }
}

// A newcomer brings its weights to the members, and half of those to the other newcomers.
Merit MeanJudge::ceiling(const Pick& pick, const std::vector<char>& taken) {
  double sum = pick.pair_sum;
  if (pick.missing > 0) {
    offers_.clear();
    for (int candidate = pick.next; candidate < candidates_; ++candidate) {
      if (taken[candidate] != 0) continue;
      offers_.push_back(pick.sum_to[candidate] +
                        top_sum(pick.next, candidate, pick.missing - 1) / 2);
    }
    if (count_of(offers_) < pick.missing) return {Merit::unusable};
    bring_forward(offers_, pick.missing);
    sum = std::accumulate(offers_.begin(), offers_.begin() + pick.missing, sum);
  }
  return {.score = 2 * sum / (size_ * (size_ - 1))};
}

MinJudge::MinJudge(const SearchSpace& space) {
  for (int candidate = 0; candidate < space.weights.size(); ++candidate) {
    const double* row = &space.weights(candidate, 0);
    offers_.assign(row, row + space.weights.size());
    bring_forward(offers_, space.size - 1);
    best_weakest_.push_back(offers_[space.size - 2]);
  }
}

Merit MinJudge::ceiling(const Pick& pick, const std::vector<char>& taken) {
  double weakest = pick.weakest_pair;
  if (pick.missing == 0) return {.score = weakest};
  for (const int member : pick.members) weakest = std::min(weakest, best_weakest_[member]);
  offers_.clear();
  for (int candidate = pick.next; candidate < count_of(taken); ++candidate) {
    if (taken[candidate] != 0) continue;
    offers_.push_back(std::min(pick.weakest_to[candidate], best_weakest_[candidate]));
  }
  if (count_of(offers_) < pick.missing) return {Merit::unusable};
  bring_forward(offers_, pick.missing);
  return {.score = std::min(weakest, offers_[pick.missing - 1])};
}

}  // namespace gputopo
