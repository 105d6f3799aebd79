#include "gputopo/assign.hpp"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>

#include "gputopo/limits.hpp"

namespace {

constexpr int gpus_seen = 8;

// The number of the GPU that a rank sees at an ordinal.
using ViewPattern = int (*)(int rank, int ordinal, int ranks);

int equal_views(int rank, int ordinal, int /*ranks*/) { return rank - rank % gpus_seen + ordinal; }

int rotated_views(int rank, int ordinal, int ranks) {
  return equal_views(rank, (rank / 2 + ordinal) % gpus_seen, ranks);
}

int surplus_views(int rank, int ordinal, int ranks) {
  return equal_views(rank / 2, ordinal, ranks);
}

// Each rank prefers the GPUs of later ranks, and the last ones have to move all of the others.
int chained_views(int rank, int ordinal, int ranks) {
  return std::min(rank + gpus_seen - 1 - ordinal, ranks - 1);
}

void assign(benchmark::State& state, ViewPattern pattern, bool shuffled) {
  const auto ranks = static_cast<int>(state.range());
  std::vector views(ranks, std::vector<gputopo::GpuUuid>(gpus_seen));
  std::vector<int> places(ranks);
  std::iota(places.begin(), places.end(), 0);
  if (shuffled) std::shuffle(places.begin(), places.end(), std::mt19937(ranks));
  int gpus = 0;
  for (int rank = 0; rank < ranks; ++rank) {
    for (int ordinal = 0; ordinal < gpus_seen; ++ordinal) {
      const int gpu = pattern(places[rank], ordinal, ranks);
      std::memcpy(views[rank][ordinal].bytes.data(), &gpu, sizeof gpu);
      gpus = std::max(gpus, gpu + 1);
    }
  }
  std::vector<std::optional<int>> ordinals;
  while (state.KeepRunning()) ordinals = gputopo::assign_gpus(views);
  if (ranks - std::count(ordinals.begin(), ordinals.end(), std::nullopt) != gpus) {
    state.SkipWithError("a GPU was left unused");
  }
}

void rank_counts(benchmark::internal::Benchmark* run) {
  constexpr int ranks = gputopo::limits::ranks;
  run->Arg((ranks / 160 + 1) * 16)->Arg(ranks);  // a tenth, in whole nodes
  run->Iterations(1);  // as a job calls it; repeats would find the small case's memory warm
  run->Unit(benchmark::kMillisecond);
}

BENCHMARK_CAPTURE(assign, equal, equal_views, false)->Apply(rank_counts);
BENCHMARK_CAPTURE(assign, rotated, rotated_views, false)->Apply(rank_counts);
BENCHMARK_CAPTURE(assign, surplus, surplus_views, false)->Apply(rank_counts);
BENCHMARK_CAPTURE(assign, scattered, rotated_views, true)->Apply(rank_counts);
BENCHMARK_CAPTURE(assign, chain, chained_views, false)->Apply(rank_counts);
BENCHMARK_CAPTURE(assign, scattered_chain, chained_views, true)->Apply(rank_counts);

}  // namespace
