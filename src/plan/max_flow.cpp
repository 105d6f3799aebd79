#include "plan/max_flow.hpp"

#include <algorithm>
#include <limits>

#include "util/collections.hpp"

namespace gputopo {

void FlowNetwork::add_arc(int tail, int head) {
  leaving_[tail].push_back(count_of(head_));
  head_.push_back(head);
  leaving_[head].push_back(count_of(head_));
  head_.push_back(tail);
}

double FlowNetwork::max_flow(std::span<const double> capacities, int source, int sink,
                             double enough, std::int64_t& steps) const {
  std::vector<int> arrival(leaving_.size());
  return augment(capacities, source, sink, enough, arrival, steps);
}

std::vector<bool> FlowNetwork::min_cut(std::span<const double> capacities, int source,
                                       int sink) const {
  std::vector<int> arrival(leaving_.size());
  std::int64_t steps = 0;
  augment(capacities, source, sink, std::numeric_limits<double>::infinity(), arrival, steps);
  std::vector<bool> reached(leaving_.size());
  for (int at = 0; at < count_of(reached); ++at) reached[at] = at == source || arrival[at] >= 0;
  return reached;
}

double FlowNetwork::augment(std::span<const double> capacities, int source, int sink, double enough,
                            std::vector<int>& arrival, std::int64_t& steps) const {
  constexpr double dust = 1e-12;
  std::vector<double> room(head_.size());
  for (std::size_t arc = 0; arc < capacities.size(); ++arc) room[2 * arc] = capacities[arc];
  std::vector<int> queue;
  queue.reserve(leaving_.size());
  for (double flow = 0; flow < enough;) {
    steps += 2 * count_of(head_);
    std::ranges::fill(arrival, -1);
    queue.assign(1, source);
    for (std::size_t next = 0; next < queue.size() && arrival[sink] < 0; ++next) {
      for (const int half : leaving_[queue[next]]) {
        if (room[half] <= dust || arrival[head_[half]] >= 0 || head_[half] == source) continue;
        arrival[head_[half]] = half;
        queue.push_back(head_[half]);
      }
    }
    if (arrival[sink] < 0) return flow;
    double gain = enough;
    for (int at = sink; at != source; at = head_[arrival[at] ^ 1]) {
      gain = std::min(gain, room[arrival[at]]);
    }
    for (int at = sink; at != source; at = head_[arrival[at] ^ 1]) {
      room[arrival[at]] -= gain;
      room[arrival[at] ^ 1] += gain;
    }
    flow += gain;
  }
  return enough;
}

}  // namespace gputopo
