#pragma once

#include "plan/max_flow.hpp"
#include "plan/rings/problem.hpp"

namespace gputopo {

/// A cheap upper bound on what rings carry: all of it crosses every cut that parts two stops.
class CutBound {
 public:
  explicit CutBound(const RingProblem& problem);
  double operator()(std::span<const double> capacities, std::int64_t& steps) const;

 private:
  double one_exit_bound(std::span<const double> capacities) const;

  std::vector<int> stops_;
  FlowNetwork network_;
  std::vector<int> forced_load_;  // by channel: the crossings that every ring must make
  // By stop, where rings pass through the network: the channels on all its hops to other GPUs.
  std::vector<std::vector<int>> inner_gates_;
};

}  // namespace gputopo
