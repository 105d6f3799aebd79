#include "plan/graph/packing.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <tuple>

#include "base/collections.hpp"

namespace gputopo::nccl_graph {
namespace {

constexpr double slack = 1e-4;
constexpr int packing_tries = 12;
constexpr int steps_of_a_try = 6'000;

// Depth first. That seldom undoes an early choice, so it starts afresh in several orders.
class Packer {
 public:
  Packer(const Budgets& budgets, const Terms& terms)
      : budgets_(budgets), terms_(terms), size_(budgets.gpus()), left_(budgets.capacities()) {}

  std::vector<Ring> pack() {
    goal_ = std::min(terms_.most, upper_bound());
    if (goal_ < terms_.least) return {};
    for (try_ = 0; try_ < packing_tries && count_of(best_) < goal_; ++try_) {
      steps_ = steps_of_a_try + goal_ * size_ * size_;
      add_channel();
      if (steps_ > 0 && try_ == 0) break;  // it has seen every way
    }
    if (count_of(best_) < terms_.least) return {};
    for (Ring& channel : best_) {
      for (int& gpu : channel.gpus) gpu = budgets_.node().gpus()[gpu];
    }
    return best_;
  }

 private:
  bool is_ring() const { return terms_.pattern == ring_pattern; }
  bool done() const { return steps_ <= 0 || count_of(best_) == goal_; }

  int draw() {
    seed_ = seed_ * 1'664'525 + 1'013'904'223;
    return static_cast<int>(seed_ >> 8);
  }

  // Of the paths from a NIC to its nearest GPUs. Rings enter by no others.
  PathType nearest_type(int nic) const {
    PathType type = PathType::sys;
    for (int gpu = 0; gpu < size_; ++gpu) type = std::min(type, budgets_.way_in(nic, gpu).type);
    return type;
  }

  // Channels that fit through the narrowest budgets of these paths.
  int through(const std::vector<const Path*>& paths, PathType type, double speed) const {
    std::map<int, int> fitting;
    for (const Path* path : paths) {
      if (!path->exists || path->type > type) continue;
      if (path->charges.empty()) return terms_.most;
      const Charge& tightest = *std::ranges::min_element(
          path->charges, {}, [&](const Charge& each) { return left_[each.budget] / each.weight; });
      fitting[tightest.budget] = static_cast<int>((left_[tightest.budget] + slack) / speed);
    }
    int sum = 0;
    for (const auto& entry : fitting) sum += entry.second;
    return sum;
  }

  int upper_bound() const {
    int bound = terms_.most;
    int all_hops = 0;
    for (int from = 0; size_ > 1 && from < size_; ++from) {
      std::vector<const Path*> hops;
      for (int to = 0; to < size_; ++to) {
        if (to != from) hops.push_back(&budgets_.hop(from, to));
      }
      const int sent = through(hops, terms_.intra, terms_.intra_speed);
      all_hops += sent;
      if (is_ring() && !budgets_.node().networked()) bound = std::min(bound, sent);
    }
    if (size_ > 1) bound = std::min(bound, all_hops / (size_ - 1));
    if (!budgets_.node().networked()) return bound;
    std::vector<const Path*> ways;
    int ports = 0;
    for (const int nic : budgets_.nets()) {
      for (int gpu = 0; gpu < size_; ++gpu) ways.push_back(&budgets_.way_in(nic, gpu));
      ports += static_cast<int>((left_[ways.back()->charges.back().budget] + slack) /
                                terms_.inter_speed);
    }
    return std::min({bound, ports, through(ways, terms_.inter, terms_.inter_speed)});
  }

  double room(const Path& path) const {
    double least = 1e9;
    for (const Charge& each : path.charges)
      least = std::min(least, left_[each.budget] / each.weight);
    return least;
  }

  // Goes on with the path's budgets taken, if they allow it.
  template <typename Next>
  void along(const Path& path, PathType type, double speed, Next next) {
    --steps_;
    if (!path.exists || path.type > type || room(path) + slack < speed) return;
    for (const Charge& each : path.charges) left_[each.budget] -= each.weight * speed;
    if (room(path) > -slack) next();
    for (const Charge& each : path.charges) left_[each.budget] += each.weight * speed;
  }

  // The GPUs that the channel lacks, the most promising first.
  template <typename PathTo>
  std::vector<int> choices(int after, PathType type, PathTo path_to) {
    std::vector<std::tuple<PathType, double, int, int>> ranked;
    for (int step = 1; step <= size_; ++step) {
      const int gpu = (after + step) % size_;
      if (taken_.back()[gpu]) continue;
      const Path& path = path_to(gpu);
      --steps_;
      if (!path.exists || path.type > type) continue;
      ranked.emplace_back(path.type, try_ % 2 == 0 ? -room(path) : 0, try_ < 2 ? step : draw(),
                          gpu);
    }
    std::ranges::sort(ranked);
    std::vector<int> gpus;
    for (const auto& each : ranked) gpus.push_back(std::get<3>(each));
    return gpus;
  }

  void add_channel() {
    if (channels_.size() > best_.size()) best_ = channels_;
    if (done()) return;
    const int number = count_of(channels_);
    channels_.emplace_back();
    taken_.emplace_back(size_);
    const std::vector<int>& nets = budgets_.nets();
    if (budgets_.node().networked() && is_ring() && terms_.crosses && number % 2 == 1) {
      enter(*channels_[number - 1].nic_out, {*channels_[number - 1].nic_in});
    } else if (budgets_.node().networked()) {
      for (int i = 0; i < count_of(nets) && !done(); ++i) {
        std::vector<int> exits = nets;
        std::rotate(exits.begin(), exits.begin() + (number + i) % count_of(nets), exits.end());
        const int entry = exits.front();
        if (!terms_.crosses) exits.resize(1);
        if (try_ > 0) std::ranges::reverse(exits);
        for (int at = 1; try_ > 1 && at < count_of(exits); ++at)
          std::swap(exits[at], exits[draw() % (at + 1)]);
        enter(entry, exits);
      }
    } else {
      for (int i = 0; i < (is_ring() ? 1 : size_) && !done(); ++i) {
        visit(is_ring() ? 0 : (number + i) % size_, is_ring() ? 0 : -1);
      }
    }
    taken_.pop_back();
    channels_.pop_back();
  }

  void enter(int nic, const std::vector<int>& exits) {
    const auto way = [&](int gpu) -> const Path& { return budgets_.way_in(nic, gpu); };
    const PathType type = is_ring() ? std::min(terms_.inter, nearest_type(nic)) : terms_.inter;
    for (const int first : choices(size_ - 1, type, way)) {
      along(way(first), terms_.inter, terms_.inter_speed, [&] {
        for (const int exit : exits) {
          if (done()) return;
          channels_.back().nic_in = nic;
          channels_.back().nic_out = exit;
          if (is_ring()) leave_ring(first, exit);
          if (!is_ring()) leave_tree(first, exit);
        }
      });
    }
  }

  // The last GPU is chosen early, since few may reach the NIC.
  void leave_ring(int first, int nic) {
    const auto way = [&](int gpu) -> const Path& { return budgets_.way_out(gpu, nic); };
    // A far exit takes what other rings need, so some tries do without.
    const bool near_only = terms_.crosses && try_ % 3 != 0;
    const PathType type = near_only ? std::min(terms_.inter, nearest_type(nic)) : terms_.inter;
    std::vector<int> lasts = choices(first, type, way);
    std::ranges::stable_sort(lasts, {}, [&](int gpu) {
      return std::pair(way(gpu).type, try_ < 2 ? (first - gpu + size_) % size_ : 0);
    });
    for (const int last : lasts) {
      if (done() || (last == first && size_ > 1)) continue;
      along(way(last), terms_.inter, terms_.inter_speed, [&] { visit(first, last); });
    }
  }

  template <typename Next>
  void send_up(int gpu, int nic, double share, Next next) {
    if (budgets_.way_in(nic, gpu).type > terms_.inter) return;
    along(budgets_.way_out(gpu, nic), terms_.inter, share * terms_.inter_speed, next);
  }

  void leave_tree(int first, int nic) {
    if (terms_.pattern == plain_tree) return send_up(first, nic, 1, [&] { visit(first, -1); });
    send_up(first, nic, 0.5, [&] {
      push(first);
      const auto hop = [&](int gpu) -> const Path& { return budgets_.hop(first, gpu); };
      for (const int second : choices(first, terms_.intra, hop)) {
        if (done()) break;
        send_up(second, nic, 0.5, [&] {
          along(hop(second), terms_.intra, terms_.intra_speed, [&] { visit(second, -1); });
        });
      }
      pop();
    });
  }

  void push(int gpu) {
    channels_.back().gpus.push_back(gpu);
    taken_.back()[gpu] = true;
  }
  void pop() {
    taken_.back()[channels_.back().gpus.back()] = false;
    channels_.back().gpus.pop_back();
  }

  // `last` is where the channel must end, which is its first GPU if it closes, or else -1.
  void visit(int gpu, int last) {
    push(gpu);
    const int missing = size_ - count_of(channels_.back().gpus);
    const auto hop = [&](int next) -> const Path& { return budgets_.hop(gpu, next); };
    if (missing == 0) {
      along(hop(last < 0 ? gpu : last), terms_.intra, terms_.intra_speed, [&] { add_channel(); });
    } else {
      for (const int next : choices(gpu, terms_.intra, hop)) {
        if (done() || (next == last && missing > 1)) continue;
        along(hop(next), terms_.intra, terms_.intra_speed, [&] { visit(next, last); });
      }
    }
    pop();
  }

  const Budgets& budgets_;
  const Terms& terms_;
  int size_;
  std::vector<double> left_;
  std::vector<Ring> channels_;  // with GPUs by position
  std::vector<std::vector<bool>> taken_;
  std::vector<Ring> best_;
  int goal_ = 0;
  int try_ = 0;
  int steps_ = 0;
  std::uint32_t seed_ = 1;
};

}  // namespace

std::vector<Ring> pack_channels(const Budgets& budgets, const Terms& terms) {
  return Packer(budgets, terms).pack();
}

}  // namespace gputopo::nccl_graph
