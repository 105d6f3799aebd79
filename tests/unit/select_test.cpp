// What a choice of GPUs promises beyond its score: against predictions, numbering and faults.

#include "gputopo/select.hpp"

#include <gtest/gtest.h>

#include <random>

#include "base/collections.hpp"
#include "gputopo/load.hpp"
#include "gputopo/measured_topology.hpp"
#include "gputopo/predict.hpp"
#include "plan/rings/ring_routes.hpp"
#include "support/property.hpp"
#include "support/random_machine.hpp"
#include "support/subsets.hpp"

namespace gputopo::test {
namespace {

using GpuSet = std::vector<int>;

// As on GeForce cards: only a link of their own gives two GPUs peer access.
Topology without_access_over_pcie(const Topology& topology) {
  Machine machine = topology.description();
  for (const Gpu& a : topology.gpus()) {
    for (const Gpu& b : topology.gpus()) {
      if (topology.route(a, b).kind > PathKind::switched)
        machine.observations.push_back({Sign::peer_access_off, a.part, b.part});
    }
  }
  return Topology(machine);
}

Topology machine_to_select_on(std::uint32_t seed, int size) {
  const Topology topology = random_machine(seed, size);
  return seed % 4 == 0 ? without_access_over_pcie(topology) : topology;
}

double large_all_reduce_seconds(const Topology& topology, const GpuSet& gpus) {
  const Cluster cluster({{topology, gpus}});
  return CollectiveModel(cluster, cluster_rings(cluster))
      .best(Collective::all_reduce, std::uint64_t{16} << 30)
      ->seconds;
}

TEST(Select, NoSetOfItsHopClassIsPredictedFaster) {
  for_random_cases(3, 6, [](auto seed, int size) {
    const Topology topology = machine_to_select_on(seed, size);
    const int count = 2 + static_cast<int>(seed / 4 % (size - 2));
    const Group chosen = select_gpus(topology, {count}).groups.at(0);
    const double seconds = large_all_reduce_seconds(topology, chosen.gpus);
    for (const GpuSet& other : subsets(topology.gpu_indices(), count)) {
      if (best_rings(topology, other).hop_class != chosen.hop_class) continue;
      EXPECT_LE(seconds, 1.01 * large_all_reduce_seconds(topology, other))
          << testing::PrintToString(chosen.gpus) << " against " << testing::PrintToString(other);
    }
  });
}

// Gives whether both were proven.
bool expect_one_score(const Topology& topology, std::uint32_t seed, const SelectRequest& request) {
  const Selection one = select_gpus(topology, request);
  const Selection other = select_gpus(renumbered(topology, seed).topology, request);
  if (!one.optimal || !other.optimal) return false;
  EXPECT_NEAR(*one.bound, *other.bound, 1e-6) << topology.name() << ", " << request.count;
  return true;
}

TEST(Select, NoProvenScoreDependsOnTheNumbering) {
  int proven = 0;
  for_random_cases(4, 7, [&](auto seed, int size) {
    const int count = 2 + static_cast<int>(seed / 4 % (size - 2));
    const int groups = seed % 3 == 0 ? size / count : 1;
    const SelectRequest request{.count = count, .groups = groups};
    proven += expect_one_score(machine_to_select_on(seed, size), seed, request) ? 1 : 0;
  });
  EXPECT_GT(proven, 0);
  for (const char* name : {"mi250", "frontier", "dgx1-v100"}) {
    for (int count = 2; count < 6; ++count)
      EXPECT_TRUE(expect_one_score(load_topology(name), count, {count})) << name << ", " << count;
  }
}

// Each GPU has a rate of its own behind the switch, and a few pairs hang.
struct SwitchFigures {
  std::vector<double> ports;
  std::vector<std::pair<int, int>> hung;

  SwitchFigures(std::uint32_t seed, int hangs) {
    std::mt19937 chance(seed);
    for (int gpu = 0; gpu < 8; ++gpu) ports.push_back(350 + 4 * static_cast<int>(chance() % 6));
    for (int pair = 0; pair < hangs; ++pair) {
      const auto a = static_cast<int>(chance() % 8);
      add_once(hung, std::pair<int, int>(
                         std::minmax<int>({a, static_cast<int>((a + 1 + chance() % 7) % 8)})));
    }
  }

  Measurement measurement() const {
    MeasuredMatrix matrix;
    for (int a = 0; a < 8; ++a) {
      matrix.rows.push_back({a});
      auto& row = matrix.cells.emplace_back(8);
      for (int b = 0; b < 8; ++b) {
        if (a != b) row[b] = {Outcome::measured, std::min(ports[a], ports[b])};
      }
    }
    matrix.columns = matrix.rows;
    for (const auto& [a, b] : hung) matrix.cells[a][b] = {Outcome::hung};
    return {.name = "made up", .matrices = {matrix}};
  }

  int hangs_in(const GpuSet& gpus) const {
    return count_of(those_that(
        hung, [&](auto pair) { return has(gpus, pair.first) && has(gpus, pair.second); }));
  }
};

// The best score of the weakest group among choices without a hang, or 0 if there is none.
double best_without_hangs(const Topology& topology, const SwitchFigures& figures,
                          const SelectRequest& request, const GpuSet& free, int groups) {
  if (groups == 0) return 1e9;
  double best = 0;
  for (const GpuSet& group : subsets(free, request.count)) {
    if (figures.hangs_in(group) > 0) continue;
    const double score = *score_gpus(topology, group, request.objective).score;
    if (score <= best) continue;
    const GpuSet rest = those_that(free, [&](int gpu) { return !has(group, gpu); });
    best = std::max(
        best, std::min(score, best_without_hangs(topology, figures, request, rest, groups - 1)));
  }
  return best;
}

TEST(Select, OnMeasuredFiguresEqualsEnumerationOfTheChoicesWithoutAFault) {
  const Topology machine = load_topology("dgx-h100");
  for_random_cases(0, 4, [&](auto seed, int hangs) {
    const SwitchFigures figures(seed, hangs);
    const auto objective = seed % 2 == 0 ? Objective::ring : static_cast<Objective>(seed / 2 % 3);
    const int count = 2 + static_cast<int>(seed / 6 % 6);
    const SelectRequest request{count, objective, count <= 4 && seed % 5 < 3 ? 2 : 1};
    const Topology topology = measured_topology(figures.measurement(), machine, objective);
    // The check may blame several hangs on one GPU.
    if (std::ranges::count(topology.description().flaws, FlawKind::faulty_gpu, &MeasuredFlaw::kind))
      return;
    const Selection selection = select_gpus(topology, request);
    const double best =
        best_without_hangs(topology, figures, request, topology.gpu_indices(), request.groups);
    int held = 0;
    for (const Group& group : selection.groups) held += figures.hangs_in(group.gpus);
    EXPECT_TRUE(selection.optimal);
    EXPECT_EQ(held == 0, best > 0);
    EXPECT_TRUE(held > 0 || std::abs(*selection.bound - best) < 1e-6)
        << *selection.bound << " against " << best;
  });
}

TEST(Select, TakesAFaultOnlyWhereNoRingOfAnyClassAvoidsIt) {
  for_random_cases(4, 7, [](auto seed, int size) {
    const Topology sound = random_machine(seed, size);
    const GpuSet gpus = sound.gpu_indices();
    const int count = 2 + static_cast<int>(seed % (size - 2));
    const GpuSet first = select_gpus(sound, {count}).groups.at(0).gpus;
    const Topology topology = sound.with_flaws({{FlawKind::faulty_pair, first[0], first[1]}});
    const auto is_sound = [&](const GpuSet& set) {
      return !has(set, first[0]) || !has(set, first[1]);
    };
    const Group chosen = select_gpus(topology, {count}).groups.at(0);
    EXPECT_TRUE(is_sound(chosen.gpus));
    for (const GpuSet& other : those_that(subsets(gpus, count), is_sound)) {
      const RingSet rings = attained_rings(topology, other);
      EXPECT_LE(chosen.hop_class, rings.hop_class);
      EXPECT_TRUE(chosen.hop_class < rings.hop_class || *chosen.attained + 1e-6 >= *rings.peak);
    }
  });
}

}  // namespace
}  // namespace gputopo::test
