#include "plan/rings/packing.hpp"

#include <map>
#include <random>

namespace gputopo {
namespace {

class Packer {
 public:
  Packer(const RingProblem& problem, const PackingGoal& goal, std::vector<Tour>& tours)
      : problem_(problem),
        goal_(goal),
        tours_(tours),
        loads_(problem.loads(tours)),
        indirect_(problem.indirect_hops(tours)),
        penalty_(loads_.size(), 1),
        toll_(loads_.size()) {}

  bool fits() const {
    for (std::size_t channel = 0; channel < loads_.size(); ++channel) {
      if (loads_[channel] > goal_.slots[channel]) return false;
    }
    for (int ring = 0; ring < count_of(goal_.rails); ++ring) {
      const auto barred = [&](int hop) { return is_barred(ring, hop); };
      if (std::ranges::any_of(tours_[ring], barred)) return false;
    }
    return indirect_ <= goal_.indirect_hops;
  }

  void reroute(int ring, std::int64_t& steps) {
    Tour& tour = tours_[ring];
    count(tour, -1);
    std::vector<double> prices = toll_;
    for (std::size_t channel = 0; channel < prices.size(); ++channel) {
      if (loads_[channel] >= goal_.slots[channel]) prices[channel] += penalty_[channel];
      if (!goal_.guide.empty()) prices[channel] += 8 * goal_.guide[channel];
    }
    auto costs = hop_costs(problem_, prices, indirect_price_);
    // Noise lets a ring wander among equally good routes. The seed is fixed.
    for (double& cost : costs) cost += static_cast<double>(random_() % 1024) * 1e-5;
    for (int hop = 0; !goal_.rails.empty() && hop < count_of(costs); ++hop) {
      if (is_barred(ring, hop)) costs[hop] += barred_cost;
    }
    tour = cheapest_tour(problem_, costs, tour, Effort::quick, steps).tour;
    count(tour, 1);
  }

  void raise_prices() {
    for (std::size_t channel = 0; channel < loads_.size(); ++channel) {
      const bool overfull = loads_[channel] > goal_.slots[channel];
      penalty_[channel] = overfull ? penalty_[channel] + 0.5 : 1 + 0.98 * (penalty_[channel] - 1);
      toll_[channel] *= 0.98;
    }
    // A ring that overfills a channel by crossing it twice is not warned off by the penalty.
    for (const Tour& tour : tours_) {
      const auto own = problem_.loads({&tour, 1});
      for (std::size_t channel = 0; channel < own.size(); ++channel) {
        if (own[channel] > 1 && loads_[channel] > goal_.slots[channel]) toll_[channel] += 0.25;
      }
    }
    indirect_price_ =
        indirect_ > goal_.indirect_hops ? indirect_price_ + 0.2 : 0.9 * indirect_price_ + 0.02;
  }

 private:
  static constexpr double barred_cost = 1e3;  // finite, so that a search can start from any ring

  bool is_barred(int ring, int hop) const {
    const Hop& taken = problem_.hops[hop];
    const bool enters = taken.from == count_of(problem_.stops) - 1;
    return taken.nic >= 0 &&
           taken.rail != (enters ? goal_.rails[ring].first : goal_.rails[ring].second);
  }

  void count(const Tour& tour, int change) {
    for (const int hop : tour) {
      for (const int channel : problem_.hops[hop].channels) loads_[channel] += change;
    }
    indirect_ += change * problem_.indirect_hops({&tour, 1});
  }

  const RingProblem& problem_;
  const PackingGoal& goal_;
  std::vector<Tour>& tours_;
  std::vector<int> loads_;
  int indirect_;
  std::vector<double> penalty_;  // for crossing a full channel
  std::vector<double> toll_;     // for crossing it at all
  double indirect_price_ = 0.2;
  std::minstd_rand random_{1};
};

// The problem in which both directions of a link are one channel.
RingProblem folded(RingProblem problem) {
  std::map<std::tuple<int, int, double>, int> first_of_link;
  for (Hop& hop : problem.hops) {
    for (int& channel : hop.channels) {
      const auto [tail, head, capacity] = problem.channels[channel];
      const std::tuple link{std::min(tail, head), std::max(tail, head), capacity};
      channel = first_of_link.emplace(link, channel).first->second;
    }
  }
  return problem;
}

// Empty if some hop has no way back.
Tour backwards(const RingProblem& problem, const Tour& tour) {
  Tour result;
  for (auto hop = tour.rbegin(); hop != tour.rend(); ++hop) {
    const Hop& there = problem.hops[*hop];
    const auto back = std::ranges::find_if(problem.hops, [&](const Hop& other) {
      return other.from == there.to && other.to == there.from &&
             std::ranges::is_permutation(other.channels, there.channels);
    });
    if (back == problem.hops.end()) return {};
    result.push_back(static_cast<int>(back - problem.hops.begin()));
  }
  return result;
}

}  // namespace

std::int64_t budget_for(const RingProblem& problem, int rings, int rounds) {
  const std::int64_t stops = count_of(problem.stops);
  return std::min<std::int64_t>(30 * stops * stops * rings * rounds, 30'000'000);
}

bool pack(const RingProblem& problem, const PackingGoal& goal, std::vector<Tour>& tours,
          std::int64_t budget, std::int64_t& steps) {
  Packer packer(problem, goal, tours);
  const std::int64_t last_step = steps + budget;
  while (!packer.fits()) {
    if (steps > last_step) return false;
    for (int ring = 0; ring < count_of(tours); ++ring) {
      packer.reroute(ring, steps);
      if (packer.fits()) return true;
    }
    packer.raise_prices();
  }
  return true;
}

bool pack_mirrored(const RingProblem& problem, const PackingGoal& goal, std::vector<Tour>& tours,
                   std::int64_t budget, std::int64_t& steps) {
  const RingProblem two_way = folded(problem);
  std::vector<Tour> both(tours.begin(), tours.begin() + count_of(tours) / 2);
  PackingGoal half{goal.slots, goal.indirect_hops / 2, {}, goal.rails};
  half.rails.resize(goal.rails.size() / 2);
  if (!pack(two_way, half, both, budget, steps)) return false;
  for (int i = 0; i < count_of(tours) / 2; ++i) {
    both.push_back(backwards(two_way, both[i]));
    if (both.back().empty()) return false;
  }
  if (!Packer(problem, goal, both).fits()) return false;
  tours = std::move(both);
  return true;
}

}  // namespace gputopo
