#pragma once

#include <optional>
#include <vector>

#include "plan/rings/cut_bound.hpp"
#include "plan/rings/problem.hpp"
#include "plan/rings/relaxation.hpp"

namespace gputopo {

/// Whether a rate is higher by more than rounding.
inline bool above(double a, double b) { return a > b * (1 + 1e-9); }

/// Finds the best ring set in stages, each dearer than the last and with a tighter bound, so that
/// a search over many sets of GPUs can drop one as soon as it is out of the running.
class RingSolver {
 public:
  /// So many rings, each with this share.
  struct Target {
    int rings;
    double share;
    double total() const { return rings * share; }
  };

  /// `first` is any ring of the problem.
  RingSolver(RingProblem problem, Tour first);

  /// Runs the next stage.
  void refine();
  void solve() {
    while (!solved()) refine();
  }
  bool solved() const { return stage_ == Stage::solved; }

  /// No ring set has a higher peak.
  double bound() const { return bound_; }
  /// No ring set that reaches the bound has fewer indirect hops a ring.
  double indirect_floor() const { return indirect_floor_; }

  /// The best rings so far.
  const std::vector<Tour>& tours() const { return tours_; }
  double peak() const { return peak_; }
  double indirect_hops() const { return indirect_hops_; }

  const RingProblem& problem() const { return problem_; }
  std::int64_t steps() const { return steps_; }

  // These serve a solved problem whose number of rings is set from outside.
  /// The next share, below `limit`, at which that many rings could fill some channel, or 0.
  double share_below(double limit, int rings) const;
  /// False only if no rings meet the target.
  bool may_fit(const Target& target);
  /// The best set of so many rings that takes no search.
  std::vector<Tour> at_hand(int rings) const;
  /// Rings that meet the target, if a bounded search finds some.
  std::optional<std::vector<Tour>> fit(const Target& target);

 private:
  enum class Stage { cut, whole_cut, relaxed, solved };

  std::optional<Target> next_target();
  void restart_targets();
  void tighten_bound();
  bool attempt(const Target& target, double indirect_hops, std::int64_t budget);
  void offer(std::vector<Tour> tours);
  bool perfect() const;

  void try_quickly();
  void run_relaxation();
  void reach_best_total();
  void cut_indirect_hops();

  RingProblem problem_;
  CutBound cut_bound_;
  std::int64_t steps_ = 0;
  Stage stage_ = Stage::cut;
  double bound_;
  double indirect_floor_;
  std::vector<Target> targets_;  // the next for each number of rings
  std::vector<Tour> seen_;
  std::optional<Relaxation> relaxation_;
  std::vector<Tour> tours_;
  double peak_ = 0;
  double indirect_hops_ = 0;
};

}  // namespace gputopo
