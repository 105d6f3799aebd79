// Selection against enumeration, on seeded random machines.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <random>

#include "base/collections.hpp"
#include "gputopo/load.hpp"
#include "gputopo/matrix.hpp"
#include "gputopo/select.hpp"
#include "plan/rings/ring_routes.hpp"
#include "support/property.hpp"
#include "support/random_machine.hpp"
#include "support/ring_oracle.hpp"
#include "support/subsets.hpp"

namespace gputopo::test {
namespace {

constexpr double rounding = 1e-6;

double pair_score(const Topology& topology, const Order& gpus, Objective objective) {
  std::vector<double> peaks;
  for (const int a : gpus) {
    for (const int b : gpus) {
      if (a != b) peaks.push_back(topology.route(topology.gpu(a), topology.gpu(b)).peak->gbps);
    }
  }
  return objective == Objective::min
             ? std::ranges::min(peaks)
             : std::accumulate(peaks.begin(), peaks.end(), 0.0) / count_of(peaks);
}

// One number that orders sets as the objective does: the hop class outweighs any rate.
double worth(const Topology& topology, const Order& gpus, Objective objective) {
  if (objective != Objective::ring) return pair_score(topology, gpus, objective);
  const RingSet rings = attained_rings(topology, gpus);
  return *rings.peak - 1e5 * static_cast<int>(rings.hop_class);
}

void expect_best_of_all_subsets(std::uint32_t seed, int size, Objective objective) {
  const Topology topology = random_machine(seed, size);
  Order gpus = topology.gpu_indices();
  // Solving every subset's rings is slow, so large machines get small jobs.
  const int largest = objective == Objective::ring && size > 7 ? 4 : size - 1;
  SelectRequest request{2 + static_cast<int>(seed % (largest - 1)), objective};
  if (seed % 3 == 0) request.require = {gpus[seed % size]};
  if (seed % 5 == 0) request.exclude = {gpus[(seed % size + 1) % size]};
  std::erase_if(gpus, [&](int index) { return has(request.exclude, index); });

  Order first_best;
  double best = -1e9;
  for (const Order& subset : subsets(gpus, request.count)) {
    if (!std::ranges::includes(subset, request.require)) continue;
    const double value = worth(topology, subset, objective);
    if (value > best + rounding) std::tie(best, first_best) = std::pair(value, subset);
  }
  const Selection selection = select_gpus(topology, request);
  const Group& group = selection.groups.at(0);
  EXPECT_NEAR(worth(topology, group.gpus, objective), best, rounding);
  EXPECT_NEAR(*group.score, *score_gpus(topology, group.gpus, objective).score, rounding);
  EXPECT_GE(*selection.bound + rounding, *group.score);
  EXPECT_TRUE(std::ranges::includes(group.gpus, request.require));
  EXPECT_TRUE(std::ranges::includes(gpus, group.gpus));
  if (objective == Objective::ring) return;
  EXPECT_EQ(group.gpus, first_best);
  EXPECT_TRUE(selection.optimal);
}

TEST(Select, EqualsEnumeration) {
  for (const Objective objective : {Objective::ring, Objective::mean, Objective::min}) {
    for_random_cases(
        3, 10, [&](auto seed, int size) { expect_best_of_all_subsets(seed, size, objective); });
  }
}

// These machines tell no sockets, so each NUMA node counts as one.
int sockets_of(const Topology& topology, const Order& gpus) {
  std::vector<PartId> roots;
  for (const int gpu : gpus) roots.push_back(topology.root_of(topology.gpu(gpu).part));
  return count_of(sorted_unique(roots));
}

TEST(Select, RingTiesGoToFewerIndirectHopsThenFewerSocketsThenTheHigherMean) {
  for_random_cases(4, 7, [](auto seed, int size) {
    const Topology topology = random_machine(seed, size);
    const int count = 2 + static_cast<int>(seed % 3);
    const Order chosen = select_gpus(topology, {count}).groups.at(0).gpus;
    const double best = worth(topology, chosen, Objective::ring);
    const double hops = attained_rings(topology, chosen).indirect_hops;
    for (const Order& other : subsets(topology.gpu_indices(), count)) {
      if (worth(topology, other, Objective::ring) < best - rounding) continue;
      const double other_hops = attained_rings(topology, other).indirect_hops;
      ASSERT_LE(hops, other_hops + rounding);
      if (other_hops > hops + rounding) continue;
      ASSERT_LE(sockets_of(topology, chosen), sockets_of(topology, other));
      if (sockets_of(topology, chosen) < sockets_of(topology, other)) continue;
      EXPECT_GE(pair_score(topology, chosen, Objective::mean) + 1e-4,
                pair_score(topology, other, Objective::mean));
    }
  });
}

// Of the sets on one socket, the best is on the fullest socket that has room.
TEST(Select, BehindASwitchAJobTakesTheTightestSocket) {
  const Topology topology = load_topology("dgx-h100");
  for (unsigned taken = 0; taken < 256; ++taken) {
    SelectRequest request;
    std::array<int, 2> room{};
    for (int gpu = 0; gpu < 8; ++gpu) {
      if ((taken >> gpu & 1U) != 0) {
        request.exclude.push_back(gpu);
      } else {
        ++room.at(gpu / 4);
      }
    }
    const auto [less, more] = std::minmax(room[0], room[1]);
    for (request.count = 1; request.count <= more; ++request.count) {
      const Order chosen = select_gpus(topology, request).groups.at(0).gpus;
      ASSERT_EQ(chosen.front() / 4, chosen.back() / 4) << taken;
      EXPECT_EQ(room.at(chosen.front() / 4), less >= request.count ? less : more) << taken;
    }
  }
}

double best_weakest(const std::map<Order, double>& worths, const Order& used, int groups) {
  if (groups == 0) return 1e9;
  double best = -1e9;
  for (const auto& [group, value] : worths) {
    Order both = used;
    both.insert(both.end(), group.begin(), group.end());
    if (value <= best || sorted_unique(both).size() < both.size()) continue;
    best = std::max(best, std::min(value, best_weakest(worths, both, groups - 1)));
  }
  return best;
}

TEST(Select, GroupsHaveTheStrongestWeakestGroup) {
  for_random_cases(4, 9, [](auto seed, int size) {
    const Topology topology = random_machine(seed, size);
    const auto objective = static_cast<Objective>(seed % 3);
    const int count = size >= 6 && seed % 2 == 0 ? 3 : 2;
    const int groups = std::min(3, size / count);
    std::map<Order, double> worths;
    for (const Order& subset : subsets(topology.gpu_indices(), count)) {
      worths[subset] = worth(topology, subset, objective);
    }
    Order used;
    double weakest = 1e9;
    for (const Group& group : select_gpus(topology, {count, objective, groups}).groups) {
      used.insert(used.end(), group.gpus.begin(), group.gpus.end());
      weakest = std::min(weakest, worths.at(group.gpus));
    }
    EXPECT_EQ(sorted_unique(used).size(), count * groups);
    EXPECT_NEAR(weakest, best_weakest(worths, {}, groups), rounding);
  });
}

TEST(Select, ASearchThatStopsEarlySaysSoAndKeepsATrueBound) {
  int stopped = 0;
  for_random_cases(8, 10, [&](auto seed, int size) {
    const Topology topology = random_machine(seed, size);
    const Selection hurried =
        select_gpus(topology, {.count = 5, .objective = Objective::mean, .step_limit = 1});
    const double best = *select_gpus(topology, {5, Objective::mean}).groups.at(0).score;
    EXPECT_GE(*hurried.bound + rounding, best);
    EXPECT_TRUE(!hurried.optimal || *hurried.groups.at(0).score + rounding >= best);
    stopped += hurried.optimal ? 0 : 1;
  });
  EXPECT_GT(stopped, 0);
}

TEST(Select, OnMeasuredRatesAnyLimitOfStepsKeepsATrueBound) {
  int stopped = 0;
  for_random_cases(12, 14, [&](auto seed, int size) {
    std::mt19937 chance(seed);
    std::vector gbps(size, std::vector<double>(size));
    for (int a = 0; a < size; ++a) {
      for (int b = 0; b < a; ++b) gbps[a][b] = gbps[b][a] = static_cast<int>(50 + chance() % 50);
    }
    const Topology topology = topology_from_matrix({gbps});
    SelectRequest request{4, Objective::mean, 1 + static_cast<int>(seed % 3)};
    const double best = *select_gpus(topology, request).bound;
    request.step_limit = static_cast<int>(chance() % 3000);
    const Selection hurried = select_gpus(topology, request);
    const double weakest = *std::ranges::min(hurried.groups, {}, &Group::score).score;
    EXPECT_GE(*hurried.bound + rounding, best);
    EXPECT_TRUE(!hurried.optimal || weakest + rounding >= best);
    stopped += hurried.optimal ? 0 : 1;
  });
  EXPECT_GT(stopped, 0);
}

// The other GPUs have the higher mean, but any 12 of them hold a slow pair.
TEST(Select, AHurriedSearchByTheWeakestPairIsNotMisledByTheMean) {
  constexpr int size = 48, steady = 12;
  std::mt19937 chance(size);
  std::vector gbps(size, std::vector<double>(size));
  for (int a = 0; a < size; ++a) {
    for (int b = 0; b < a; ++b) {
      const int least = b >= size - steady ? 60 : a % 6 == b % 6 || a >= size - steady ? 40 : 90;
      gbps[a][b] = gbps[b][a] = least + static_cast<int>(chance() % 10);
    }
  }
  const Selection hurried =
      select_gpus(topology_from_matrix({gbps}),
                  {.count = steady, .objective = Objective::min, .step_limit = 1});
  EXPECT_GE(*hurried.groups.at(0).score, 60);
}

TEST(Select, RingsAndTheMeanDisagreeOnTheCubeMesh) {
  const Topology dgx1 = load_topology("dgx1-v100");
  EXPECT_EQ(select_gpus(dgx1, {4}).groups.at(0).gpus, (Order{0, 1, 2, 3}));
  EXPECT_EQ(select_gpus(dgx1, {4, Objective::mean}).groups.at(0).gpus, (Order{0, 3, 4, 7}));
}

}  // namespace
}  // namespace gputopo::test
