#pragma once

#include "plan/max_flow.hpp"
#include "plan/rings/problem.hpp"

namespace gputopo {

/// A cheap upper bound on what rings carry: all of it crosses every cut that parts two stops.
class CutBound {
 public:
  explicit CutBound(const RingProblem& problem);
  double operator()(std::span<const double> capacities, std::int64_t& steps) const;
  /// Whether the bound is at least this. It first tries the cut that fell short last time.
  bool reaches(std::span<const double> capacities, double needed, std::int64_t& steps);

 private:
  double bound_without_flows(std::span<const double> capacities) const;
  double flow_to_next(std::span<const double> capacities, int stop, double enough,
                      std::int64_t& steps) const;
  double one_exit_bound(std::span<const double> capacities) const;

  std::vector<int> stops_;
  FlowNetwork network_;
  std::vector<int> forced_load_;  // by channel: the crossings that every ring must make
  // By stop, where rings pass through the network: the channels on all its hops to other GPUs.
  std::vector<std::vector<int>> inner_gates_;
  int last_short_ = 0;  // the stop whose flow to the next fell short
};

}  // namespace gputopo
