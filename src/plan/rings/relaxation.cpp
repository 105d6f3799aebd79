#include "plan/rings/relaxation.hpp"

#include "plan/linear_program.hpp"

namespace gputopo {
namespace {

constexpr double price_tolerance = 1e-8;
constexpr std::int64_t most_steps = 150'000'000;

class ColumnGeneration {
 public:
  ColumnGeneration(const RingProblem& problem, double scale, std::int64_t& steps)
      : problem_(problem), scale_(scale), steps_(steps), last_step_(steps + most_steps) {
    for (const Channel& channel : problem.channels) {
      program_.add_row(-LinearProgram::unbounded, channel.capacity / scale);
    }
    total_row_ = program_.add_row(0, LinearProgram::unbounded);
  }

  void add(const Tour& tour) {
    std::vector<LinearProgram::Entry> entries;
    const auto loads = problem_.loads({&tour, 1});
    for (int channel = 0; channel < count_of(loads); ++channel) {
      if (loads[channel] > 0) entries.push_back({channel, static_cast<double>(loads[channel])});
    }
    entries.push_back({total_row_, 1});
    program_.add_column(cost_of(tour), entries);
    result_.tours.push_back(tour);
  }

  void maximise_total() {
    const bool proven = generate(-1);
    result_.total = -program_.cost() * scale_;
    if (proven) result_.prices = prices();
    keep_shares();
  }

  void minimise_indirect_hops(double floor) {
    result_.indirect_floor = floor;
    if (std::ranges::none_of(problem_.hops, &Hop::indirect) ||
        std::ranges::all_of(problem_.hops, &Hop::indirect)) {
      return;
    }
    counting_indirect_ = true;
    const double total = result_.total / scale_ * (1 - price_tolerance / 10);
    program_.set_row_lowest(total_row_, total);
    for (int column = 0; column < count_of(result_.tours); ++column) {
      program_.set_cost(column, cost_of(result_.tours[column]));
    }
    if (generate(floor * total)) {
      result_.indirect_floor = program_.cost() / total;
      result_.indirect_slope = program_.duals()[total_row_];
    }
    keep_shares();
  }

  Relaxation take() { return std::move(result_); }

 private:
  double cost_of(const Tour& tour) const {
    return counting_indirect_ ? problem_.indirect_hops({&tour, 1}) : -1;
  }

  std::vector<double> prices() const {
    std::vector<double> result;
    for (const double dual : program_.duals().first(problem_.channels.size())) {
      result.push_back(std::max(0.0, -dual));
    }
    return result;
  }

  // Adds rings until the cost is down to `goal` or no ring helps. True if the latter was proved.
  bool generate(double goal) {
    while ((solved_ = program_.solve())) {
      steps_ += program_.steps();
      if (program_.cost() <= goal + price_tolerance || steps_ > last_step_) return false;
      const auto costs = hop_costs(problem_, prices(), counting_indirect_ ? 1 : 0);
      const double worth =
          (counting_indirect_ ? 0 : 1) + program_.duals()[total_row_] - price_tolerance;
      PricedTour found =
          cheapest_tour(problem_, costs, result_.tours.back(), Effort::quick, steps_);
      if (found.cost >= worth && !found.proven) {
        found = cheapest_tour(problem_, costs, found.tour, Effort::thorough, steps_);
      }
      if (found.cost >= worth) return found.proven;
      add(found.tour);
    }
    return false;
  }

  void keep_shares() {
    if (!solved_) return;
    result_.shares.clear();
    for (const double value : program_.values()) {
      result_.shares.push_back(std::max(0.0, value) * scale_ / result_.total);
    }
  }

  const RingProblem& problem_;
  double scale_;
  std::int64_t& steps_;
  std::int64_t last_step_;
  LinearProgram program_;
  int total_row_ = 0;
  bool counting_indirect_ = false;
  bool solved_ = false;
  Relaxation result_{.shares = {1}};
};

}  // namespace

// The least cost is convex in the total, so it lies above its tangent.
double Relaxation::indirect_floor_at(double carried) const {
  if (carried >= total * (1 - 100 * price_tolerance)) return indirect_floor;
  return std::max(0.0, (indirect_floor * total - indirect_slope * (total - carried)) / carried);
}

std::vector<Tour> Relaxation::rounded(int count) const {
  std::vector<double> owed;
  for (const double share : shares) owed.push_back(share * count);
  std::vector<Tour> result;
  while (count_of(result) < count) {
    const auto most = std::ranges::max_element(owed);
    result.push_back(tours[most - owed.begin()]);
    *most -= 1;
  }
  return result;
}

Relaxation relax(const RingProblem& problem, const std::vector<Tour>& seeds, double ceiling,
                 double indirect_floor, std::int64_t& steps) {
  ColumnGeneration generation(problem, ceiling, steps);
  for (const Tour& tour : sorted_unique(seeds)) generation.add(tour);
  generation.maximise_total();
  generation.minimise_indirect_hops(indirect_floor);
  return generation.take();
}

}  // namespace gputopo
