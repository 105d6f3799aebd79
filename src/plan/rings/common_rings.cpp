#include "plan/rings/common_rings.hpp"

#include "gputopo/rings.hpp"

namespace gputopo {
namespace {

using Target = RingSolver::Target;

// The targets that no problem's bounds rule out, the highest total first, then the fewest rings.
class CommonTargets {
 public:
  CommonTargets(std::span<RingSolver> solvers, double highest) : solvers_(solvers) {
    for (int rings = 1; rings <= max_rings; ++rings) next_.push_back({rings, highest / rings});
  }

  std::optional<Target> next_above(double total) {
    for (;;) {
      Target* best = &next_.front();
      for (Target& target : next_) {
        if (above(target.total(), best->total())) best = &target;
      }
      if (!above(best->total(), total)) return std::nullopt;
      const Target target = *best;
      best->share = 0;
      for (const RingSolver& solver : solvers_) {
        best->share = std::max(best->share, solver.share_below(target.share, target.rings));
      }
      const auto may_fit = [&](RingSolver& solver) { return solver.may_fit(target); };
      if (std::ranges::all_of(solvers_, may_fit)) return target;
    }
  }

 private:
  std::span<RingSolver> solvers_;
  std::vector<Target> next_;  // by number of rings
};

void add_set(CommonRings& rings, const RingSolver& solver, std::vector<Tour> tours) {
  rings.peak = std::min(rings.peak, solver.problem().peak(tours));
  rings.tours.push_back(std::move(tours));
}

CommonRings best_at_hand(std::span<RingSolver> solvers, double ceiling) {
  CommonRings best;
  for (int count = 1; count <= max_rings; ++count) {
    CommonRings rings{.peak = ceiling};
    for (const RingSolver& solver : solvers) add_set(rings, solver, solver.at_hand(count));
    if (above(rings.peak, best.peak)) best = std::move(rings);
  }
  return best;
}

std::optional<CommonRings> fit_all(std::span<RingSolver> solvers, const Target& target,
                                   double ceiling) {
  CommonRings rings{.peak = ceiling};
  for (RingSolver& solver : solvers) {
    auto tours = solver.fit(target);
    if (!tours) return std::nullopt;
    add_set(rings, solver, std::move(*tours));
  }
  return rings;
}

}  // namespace

CommonRings common_rings(std::span<RingSolver> solvers, double ceiling) {
  double weakest_peak = ceiling;
  double weakest_bound = ceiling;
  for (const RingSolver& solver : solvers) {
    weakest_peak = std::min(weakest_peak, solver.peak());
    weakest_bound = std::min(weakest_bound, std::max(solver.bound(), solver.peak()));
  }
  if (solvers.size() == 1) return {{solvers.front().tours()}, weakest_peak, weakest_bound};

  CommonRings best = best_at_hand(solvers, ceiling);
  CommonTargets targets(solvers, weakest_peak);
  constexpr int most_attempts = 24;
  for (int tries = 0; tries < most_attempts; ++tries) {
    const auto target = targets.next_above(best.peak);
    if (!target) break;
    if (auto rings = fit_all(solvers, *target, ceiling)) best = std::move(*rings);
  }
  const auto open = CommonTargets(solvers, weakest_bound).next_above(best.peak);
  best.bound = open ? open->total() : best.peak;
  return best;
}

}  // namespace gputopo
