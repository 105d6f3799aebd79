#include "plan/rings/cut_bound.hpp"

namespace gputopo {

CutBound::CutBound(const RingProblem& problem)
    : stops_(problem.stops), network_(problem.vertices), forced_load_(problem.channels.size()) {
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

double CutBound::operator()(std::span<const double> capacities, std::int64_t& steps) const {
  double bound = no_arc;
  for (std::size_t channel = 0; channel < capacities.size(); ++channel) {
    if (forced_load_[channel] > 0) {
      bound = std::min(bound, capacities[channel] / forced_load_[channel]);
    }
  }
  // Any cut parts some stop from the next one in the list.
  for (std::size_t i = 0; i < stops_.size(); ++i) {
    const int next = stops_[(i + 1) % stops_.size()];
    if (next != stops_[i]) bound = network_.max_flow(capacities, stops_[i], next, bound, steps);
  }
  return bound;
}

}  // namespace gputopo
