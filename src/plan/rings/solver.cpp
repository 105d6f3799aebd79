#include "plan/rings/solver.hpp"

#include <cmath>
#include <numeric>

#include "gputopo/rings.hpp"
#include "plan/rings/packing.hpp"

namespace gputopo {
namespace {

constexpr double tolerance = 1e-6;  // above the linear solver's error

double least_indirect_hops(const RingProblem& problem) {
  const int islands = problem.islands(false);
  return islands > 1 ? islands : 0;
}

}  // namespace

RingSolver::RingSolver(RingProblem problem, Tour first)
    : problem_(std::move(problem)),
      cut_bound_(problem_),
      bound_(cut_bound_(problem_.capacities(), steps_)),
      indirect_floor_(least_indirect_hops(problem_)),
      seen_{first} {
  offer({std::move(first)});
  if (perfect()) stage_ = Stage::solved;
}

void RingSolver::refine() {
  if (stage_ == Stage::cut) {
    tighten_bound();
    stage_ = Stage::whole_cut;
  } else if (stage_ == Stage::whole_cut) {
    try_quickly();
    if (!perfect()) run_relaxation();
    stage_ = Stage::relaxed;
  } else {
    reach_best_total();
    cut_indirect_hops();
    stage_ = Stage::solved;
  }
  if (perfect()) stage_ = Stage::solved;
}

bool RingSolver::perfect() const {
  return !above(bound_, peak_) && indirect_hops_ <= indirect_floor_ + tolerance;
}

void RingSolver::offer(std::vector<Tour> tours) {
  const double peak = problem_.peak(tours);
  const double indirect = static_cast<double>(problem_.indirect_hops(tours)) / count_of(tours);
  if (above(peak, peak_) || (!above(peak_, peak) && indirect < indirect_hops_ - tolerance)) {
    tours_ = std::move(tours);
    peak_ = peak;
    indirect_hops_ = indirect;
  }
}

// In a best set some channel is full, so the share is a capacity over a whole number. Each hop
// crosses a channel at most once, so one that is far wider than the share is never the full one.
double RingSolver::share_below(double limit, int rings) const {
  const int most_load = rings * count_of(problem_.stops);
  double best = 0;
  for (const Channel& channel : problem_.channels) {
    const double load = std::floor(channel.capacity / limit + 1e-9) + 1;
    if (load <= most_load) best = std::max(best, channel.capacity / load);
  }
  return best;
}

bool RingSolver::may_fit(const Target& target) {
  const auto room = problem_.slots(target.share);
  const double needed = target.rings * (1 - tolerance);
  if (relaxation_ && !relaxation_->prices.empty() &&
      std::inner_product(room.begin(), room.end(), relaxation_->prices.begin(), 0.0) < needed) {
    return false;
  }
  return cut_bound_.reaches(room, needed, steps_);
}

void RingSolver::restart_targets() {
  targets_.clear();
  for (int rings = 1; rings <= max_rings; ++rings) {
    targets_.push_back({rings, share_below(bound_ * (1 + tolerance) / rings, rings)});
  }
}

// The highest total that the bounds leave open and the best so far does not pass, by fewest rings.
std::optional<RingSolver::Target> RingSolver::next_target() {
  for (;;) {
    Target* best = &targets_.front();
    for (Target& target : targets_) {
      if (above(target.total(), best->total())) best = &target;
    }
    if (above(peak_, best->total())) return std::nullopt;
    const Target target = *best;
    best->share = share_below(best->share, best->rings);
    if (may_fit(target)) return target;
  }
}

void RingSolver::tighten_bound() {
  restart_targets();
  const auto target = next_target();
  bound_ = target && above(target->total(), peak_) ? target->total() : peak_;
  restart_targets();
}

bool RingSolver::attempt(const Target& target, double indirect_hops, std::int64_t budget) {
  PackingGoal goal{problem_.slots(target.share), indirect_hops * target.rings + tolerance};
  std::vector<Tour> tours(target.rings, seen_.front());
  if (relaxation_) {
    goal.guide = relaxation_->prices;
    tours = relaxation_->rounded(target.rings);
  }
  const bool fits =
      (target.rings % 2 == 0 && pack_mirrored(problem_, goal, tours, budget / 2, steps_)) ||
      pack(problem_, goal, tours, budget, steps_);
  if (!relaxation_) seen_.insert(seen_.end(), tours.begin(), tours.end());
  offer(std::move(tours));
  return fits;
}

// Most machines reach the cut bound with few rings, and need no linear program.
void RingSolver::try_quickly() {
  const bool program_is_cheap = problem_.stops.size() <= 8;
  for (int tries = 0; tries < 2 && !perfect(); ++tries) {
    const auto target = next_target();
    if (!target || above(bound_, target->total()) || (program_is_cheap && target->rings > 8))
      return;
    attempt(*target, indirect_floor_, budget_for(problem_, target->rings, 25));
  }
}

void RingSolver::run_relaxation() {
  relaxation_ = relax(problem_, seen_, bound_, indirect_floor_, steps_);
  if (!relaxation_->prices.empty()) bound_ = std::min(bound_, relaxation_->total);
  for (int rings = 1; rings <= max_rings; ++rings) offer(relaxation_->rounded(rings));
  tighten_bound();
  indirect_floor_ = std::max(indirect_floor_, relaxation_->indirect_floor_at(bound_));
}

void RingSolver::reach_best_total() {
  // Of the ring counts that may reach the bound, one usually fits at once and the others never.
  for (auto target = next_target(); target && !above(bound_, target->total());
       target = next_target()) {
    if (!above(bound_, peak_)) return;
    attempt(*target, no_arc, budget_for(problem_, target->rings, 12));
  }
  restart_targets();
  constexpr int most_attempts = 12;
  for (int tries = 0; tries < most_attempts; ++tries) {
    const auto target = next_target();
    if (!target || !above(target->total(), peak_)) return;
    if (attempt(*target, no_arc, budget_for(problem_, target->rings, 150))) return;
  }
}

void RingSolver::cut_indirect_hops() {
  const double floor =
      std::max(least_indirect_hops(problem_), relaxation_->indirect_floor_at(peak_));
  // For each number of rings, the fewest hops a ring that the floor allows.
  std::vector<std::pair<double, int>> goals;
  for (int rings = 1; rings <= (problem_.thrifty ? 8 : max_rings); ++rings) {
    const double hops = std::ceil(floor * rings - 1e-4) / rings;
    if (hops < indirect_hops_ - tolerance && may_fit({rings, peak_ / rings})) {
      goals.emplace_back(hops, rings);
    }
  }
  if (goals.empty()) return;
  std::ranges::sort(goals);
  goals.resize(std::min<std::size_t>(goals.size(), 3));
  for (const auto& [hops, rings] : goals) {
    if (attempt({rings, peak_ / rings}, hops, budget_for(problem_, rings, 40))) return;
  }
  // The floor is out of reach: take off one hop at a time.
  const Target target{count_of(tours_), peak_ / count_of(tours_)};
  for (bool fits = true; fits;) {
    const double hops = indirect_hops_ - 1.0 / target.rings;
    fits =
        hops >= floor - tolerance && attempt(target, hops, budget_for(problem_, target.rings, 20));
  }
}

std::vector<Tour> RingSolver::at_hand(int rings) const {
  std::vector<Tour> repeated;
  repeated.reserve(rings);
  for (int ring = 0; ring < rings; ++ring) repeated.push_back(tours_[ring % count_of(tours_)]);
  if (!relaxation_) return repeated;
  std::vector<Tour> rounded = relaxation_->rounded(rings);
  return above(problem_.peak(rounded), problem_.peak(repeated)) ? rounded : repeated;
}

std::optional<std::vector<Tour>> RingSolver::fit(const Target& target) {
  std::vector<Tour> tours = at_hand(target.rings);
  PackingGoal goal{problem_.slots(target.share),
                   std::ceil(indirect_hops_ * target.rings - tolerance)};
  if (relaxation_) goal.guide = relaxation_->prices;
  if (pack(problem_, goal, tours, budget_for(problem_, target.rings, 12), steps_)) return tours;
  goal.indirect_hops = no_arc;
  const std::int64_t budget = budget_for(problem_, target.rings, 60);
  if (pack(problem_, goal, tours, budget, steps_) ||
      (target.rings % 2 == 0 && pack_mirrored(problem_, goal, tours, budget / 2, steps_))) {
    return tours;
  }
  return std::nullopt;
}

}  // namespace gputopo
