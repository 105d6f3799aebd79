#include "plan/rings/cut_bound.hpp"

namespace gputopo {
namespace {

std::vector<std::vector<int>> inner_gates_of(const RingProblem& problem) {
  if (std::ranges::none_of(problem.hops, [](const Hop& hop) { return hop.nic >= 0; })) return {};
  std::vector<std::vector<int>> gates(problem.stops.size());
  std::vector<bool> seen(problem.stops.size());
  for (const Hop& hop : problem.hops) {
    if (hop.nic >= 0) continue;
    if (!seen[hop.from]) gates[hop.from] = hop.channels;
    seen[hop.from] = true;
    std::erase_if(gates[hop.from], [&](int channel) { return !has(hop.channels, channel); });
  }
  return gates;
}

}  // namespace

CutBound::CutBound(const RingProblem& problem)
    : stops_(problem.stops),
      network_(problem.vertices),
      forced_load_(problem.channels.size()),
      inner_gates_(inner_gates_of(problem)) {
  for (const Channel& channel : problem.channels) network_.add_arc(channel.tail, channel.head);
  // A channel on every hop out of a stop is crossed once for that stop. MIG slices share such.
  const std::size_t channels = problem.channels.size();
  std::vector<int> hops_out(stops_.size());
  std::vector<int> crossings(stops_.size() * channels);
  for (const Hop& hop : problem.hops) {
    ++hops_out[hop.from];
    for (const int channel : hop.channels) ++crossings[hop.from * channels + channel];
  }
  for (std::size_t cell = 0; cell < crossings.size(); ++cell) {
    if (crossings[cell] > 0 && crossings[cell] == hops_out[cell / channels]) {
      ++forced_load_[cell % channels];
    }
  }
}

// A cut lets every GPU send by its NIC as well as by the fabric. But a ring leaves the node once,
// so it passes the gates of all but one of any k stops.
double CutBound::one_exit_bound(std::span<const double> capacities) const {
  std::vector<double> widths;
  for (const auto& gates : inner_gates_) {
    double& width = widths.emplace_back(no_arc);
    for (const int channel : gates) width = std::min(width, capacities[channel]);
  }
  std::ranges::sort(widths);
  double bound = no_arc;
  double sum = 0;
  for (int others = 0; others < count_of(widths); ++others) {
    sum += widths[others];
    if (others > 0) bound = std::min(bound, sum / others);
  }
  return bound;
}

double CutBound::bound_without_flows(std::span<const double> capacities) const {
  double bound = one_exit_bound(capacities);
  for (std::size_t channel = 0; channel < capacities.size(); ++channel) {
    if (forced_load_[channel] > 0) {
      bound = std::min(bound, capacities[channel] / forced_load_[channel]);
    }
  }
  return bound;
}

// Any cut parts some stop from the next one in the list.
double CutBound::flow_to_next(std::span<const double> capacities, int stop, double enough,
                              std::int64_t& steps) const {
  const int next = stops_[(stop + 1) % count_of(stops_)];
  return next == stops_[stop] ? enough
                              : network_.max_flow(capacities, stops_[stop], next, enough, steps);
}

double CutBound::operator()(std::span<const double> capacities, std::int64_t& steps) const {
  double bound = bound_without_flows(capacities);
  for (int stop = 0; stop < count_of(stops_); ++stop)
    bound = flow_to_next(capacities, stop, bound, steps);
  return bound;
}

bool CutBound::reaches(std::span<const double> capacities, double needed, std::int64_t& steps) {
  if (bound_without_flows(capacities) < needed) return false;
  for (int tried = 0; tried < count_of(stops_); ++tried) {
    const int stop = (last_short_ + tried) % count_of(stops_);
    if (flow_to_next(capacities, stop, needed, steps) >= needed) continue;
    last_short_ = stop;
    return false;
  }
  return true;
}

}  // namespace gputopo
