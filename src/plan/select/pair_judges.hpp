#pragma once

#include <vector>

#include "plan/select/search.hpp"

/// The objectives that need no more than the pairs' weights.
namespace gputopo {

class MeanJudge : public Judge {
 public:
  explicit MeanJudge(const SearchSpace& space);
  Merit ceiling(const Pick& pick, const std::vector<char>& taken) override;

 private:
  // The sum of a candidate's `count` highest weights to candidates from `first` on.
  double top_sum(int first, int candidate, int count) const {
    return top_sums_[((first / stride_) * candidates_ + candidate) * size_ + count];
  }

  int candidates_;
  int size_;
  int stride_;  // large spaces keep the sums for fewer values of `first`
  std::vector<double> top_sums_;
  std::vector<double> offers_;
};

class MinJudge : public Judge {
 public:
  explicit MinJudge(const SearchSpace& space);
  Merit ceiling(const Pick& pick, const std::vector<char>& taken) override;

 private:
  std::vector<double> best_weakest_;  // by candidate: its weakest pair with its best partners
  std::vector<double> offers_;
};

}  // namespace gputopo
