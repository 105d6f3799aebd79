// Selection beside plain enumeration. bench_baselines.py compares the times and the scores.

#include "gputopo/select.hpp"

#include <benchmark/benchmark.h>

#include <array>
#include <bit>
#include <cstdlib>
#include <random>

#include "gputopo/load.hpp"
#include "gputopo/matrix.hpp"

namespace {

using gputopo::Objective;

constexpr int machine_size = 16;
constexpr int group_size = 4;
constexpr int ring_size = 8;

gputopo::BandwidthMatrix random_rates() {
  std::mt19937 chance(1);
  std::uniform_real_distribution<> rate(50, 100);
  gputopo::BandwidthMatrix matrix{{machine_size, std::vector<double>(machine_size)}};
  for (int a = 0; a < machine_size; ++a) {
    for (int b = 0; b < a; ++b) matrix.gbps[a][b] = matrix.gbps[b][a] = rate(chance);
  }
  return matrix;
}

gputopo::Topology ring_machine() {
  const char* file = std::getenv("GPUTOPO_RING_MACHINE");
  return gputopo::load_topology(file ? file : "dgx2");
}

void time_selection(benchmark::State& state, const gputopo::Topology& topology,
                    const gputopo::SelectRequest& request) {
  gputopo::Selection found;
  while (state.KeepRunning()) found = gputopo::select_gpus(topology, request);
  state.counters["score"] = *std::ranges::min(found.groups, {}, &gputopo::Group::score).score;
  state.counters["bound"] = found.bound.value_or(0);
}

// Makes every split of the GPUs into groups once, and scores each when it is whole.
class EverySplit {
 public:
  explicit EverySplit(const gputopo::BandwidthMatrix& matrix) : rates_(matrix.gbps) {
    place(0, (1U << machine_size) - 1);
  }

  double best = 0;

 private:
  void place(int position, unsigned free) {
    if (position == machine_size) return score();
    const bool leads = position % group_size == 0;
    for (unsigned rest = leads ? free : free >> order_[position - 1] << order_[position - 1];
         rest != 0; rest &= rest - 1) {
      order_[position] = std::countr_zero(rest);
      place(position + 1, free & ~(1U << order_[position]));
      if (leads) return;
    }
  }

  void score() {
    double weakest = std::numeric_limits<double>::infinity();
    for (int start = 0; start < machine_size; start += group_size) {
      double sum = 0;
      for (int a = start; a < start + group_size; ++a) {
        for (int b = start; b < a; ++b) sum += rates_[order_[a]][order_[b]];
      }
      weakest = std::min(weakest, 2 * sum / (group_size * (group_size - 1)));
    }
    best = std::max(best, weakest);
  }

  const std::vector<std::vector<double>>& rates_;
  std::array<int, machine_size> order_{};
};

void split_by_gputopo(benchmark::State& state) {
  time_selection(state, gputopo::topology_from_matrix(random_rates()),
                 {group_size, Objective::mean, machine_size / group_size});
}

void split_by_enumeration(benchmark::State& state) {
  const gputopo::BandwidthMatrix matrix = random_rates();
  double best = 0;
  while (state.KeepRunning()) best = EverySplit(matrix).best;
  state.counters["score"] = state.counters["bound"] = best;
}

void ring_by_gputopo(benchmark::State& state) {
  time_selection(state, ring_machine(), {ring_size});
}

void ring_by_enumeration(benchmark::State& state) {
  const gputopo::Topology topology = ring_machine();
  const std::vector<int> all = topology.gpu_indices();
  std::pair best{std::numeric_limits<int>::min(), 0.0};  // the hop class counts first
  while (state.KeepRunning()) {
    for (unsigned subset = 0; subset < 1U << machine_size; ++subset) {
      if (std::popcount(subset) != ring_size) continue;
      std::vector<int> gpus;
      for (int i = 0; i < machine_size; ++i) {
        if ((subset >> i & 1U) != 0) gpus.push_back(all.at(i));
      }
      const gputopo::Group group = gputopo::score_gpus(topology, gpus, Objective::ring);
      best = std::max(best, {-static_cast<int>(group.hop_class), group.score.value_or(0)});
    }
  }
  state.counters["score"] = state.counters["bound"] = best.second;
}

BENCHMARK(split_by_gputopo);
BENCHMARK(split_by_enumeration);
BENCHMARK(ring_by_gputopo);
BENCHMARK(ring_by_enumeration);

}  // namespace
