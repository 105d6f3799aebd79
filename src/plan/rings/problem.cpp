#include "plan/rings/problem.hpp"

#include <cmath>
#include <numeric>

namespace gputopo {

std::vector<double> RingProblem::capacities() const {
  std::vector<double> result;
  for (const Channel& channel : channels) result.push_back(channel.capacity);
  return result;
}

std::vector<double> RingProblem::slots(double share) const {
  std::vector<double> result = capacities();
  for (double& capacity : result) capacity = std::floor(capacity / share + 1e-9);
  return result;
}

std::vector<int> RingProblem::loads(std::span<const Tour> tours) const {
  std::vector<int> result(channels.size());
  for (const Tour& tour : tours) {
    for (const int hop : tour) {
      for (const int channel : hops[hop].channels) ++result[channel];
    }
  }
  return result;
}

double RingProblem::peak(std::span<const Tour> tours) const {
  const auto load = loads(tours);
  double least = no_arc;
  for (std::size_t i = 0; i < channels.size(); ++i) {
    if (load[i] > 0) least = std::min(least, channels[i].capacity * count_of(tours) / load[i]);
  }
  return least;
}

int RingProblem::indirect_hops(std::span<const Tour> tours) const {
  int count = 0;
  for (const Tour& tour : tours) {
    for (const int hop : tour) count += hops[hop].indirect ? 1 : 0;
  }
  return count;
}

int RingProblem::islands(bool with_indirect) const {
  std::vector<int> island(stops.size());
  std::iota(island.begin(), island.end(), 0);
  int count = count_of(stops);
  for (const Hop& hop : hops) {
    if ((hop.indirect && !with_indirect) || island[hop.from] == island[hop.to]) continue;
    std::ranges::replace(island, int{island[hop.from]}, int{island[hop.to]});
    --count;
  }
  return count;
}

std::string RingProblem::signature() const {
  std::string bytes;
  const auto append = [&](auto value) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  };
  append(hops.size());
  for (const Hop& hop : hops) {
    append(hop.from << 16 | hop.to << 1 | (hop.indirect ? 1 : 0));
    for (const int channel : hop.channels) append(channel);
    append(-1);
  }
  for (const Channel& channel : channels) append(channel.capacity);
  return bytes;
}

std::vector<double> hop_costs(const RingProblem& problem, std::span<const double> prices,
                              double indirect_price) {
  std::vector<double> costs;
  costs.reserve(problem.hops.size());
  for (const Hop& hop : problem.hops) {
    double cost = hop.indirect ? indirect_price : 0;
    for (const int channel : hop.channels) cost += prices[channel];
    costs.push_back(cost);
  }
  return costs;
}

PricedTour cheapest_tour(const RingProblem& problem, std::span<const double> hop_costs,
                         const Tour& start, Effort effort, std::int64_t& steps) {
  const int size = count_of(problem.stops);
  Square<double> costs(size, no_arc);
  Square<int> cheapest_hop(size);
  for (int id = 0; id < count_of(problem.hops); ++id) {
    const Hop& hop = problem.hops[id];
    if (hop_costs[id] >= costs(hop.from, hop.to)) continue;
    costs(hop.from, hop.to) = hop_costs[id];
    cheapest_hop(hop.from, hop.to) = id;
  }
  std::vector<int> order;
  for (const int hop : start) order.push_back(problem.hops[hop].from);
  const Cycle cycle = cheapest_cycle(costs, order, effort, steps);
  PricedTour result{{}, cycle.cost, cycle.proven};
  for (int i = 0; i < count_of(cycle.order); ++i) {
    result.tour.push_back(cheapest_hop(cycle.order[i], cycle.order[(i + 1) % size]));
  }
  return result;
}

}  // namespace gputopo
