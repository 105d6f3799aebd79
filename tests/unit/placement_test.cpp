// Placement on seeded random machines, against its promises and a brute-force oracle.

#include "gputopo/placement.hpp"

#include <gtest/gtest.h>

#include <map>
#include <numeric>
#include <random>

#include "base/collections.hpp"
#include "gputopo/error.hpp"
#include "gputopo/load.hpp"
#include "support/property.hpp"
#include "support/random_machine.hpp"

namespace gputopo::test {
namespace {

class Dice {
 public:
  explicit Dice(std::uint32_t seed) : random_(seed) {}
  int below(int limit) { return static_cast<int>(random_() % limit); }

 private:
  std::mt19937 random_;
};

// Each NUMA node gets two L3 caches of two-thread cores, and some GPUs are tied to one.
void add_random_cores(Machine& machine, Dice& dice) {
  Host& host = machine.hosts.front();
  std::vector<PartId> node_of;
  for (Part& part : machine.parts) {
    node_of.push_back(part.parent ? node_of[*part.parent] : count_of(node_of));
    if (part.kind == PartKind::gpu && dice.below(3) == 0) {
      part.cpus = host.l3_caches[2 * node_of.back() + dice.below(2)];
    }
    for (int cache = 0; part.kind == PartKind::numa && cache < 2; ++cache) {
      CpuSet& l3 = host.l3_caches.emplace_back();
      for (int cores = 1 + dice.below(6); cores > 0; --cores) {
        const int first = count_of(host.cores);
        l3 = l3 | host.cores.emplace_back(std::vector{first, first + 64});
      }
      part.cpus = part.cpus | l3;
    }
  }
}

Topology random_host(std::uint32_t seed, int gpus) {
  Machine machine = random_machine(seed, gpus).description();
  Dice dice(seed + 1);
  add_random_cores(machine, dice);
  for (const Gpu& gpu : machine.gpus) {
    machine.parts[gpu.part].bus_id = PciAddress{0, static_cast<std::uint8_t>(200 - gpu.index)};
  }
  const PartId places = machine.gpus.front().part;  // NUMA nodes and switches come first
  for (int ports = dice.below(7); ports > 0; --ports) {
    const PartId card = machine.add({.kind = PartKind::nic, .parent = dice.below(places)});
    machine.nics.push_back({"ib" + std::to_string(ports), card, NicKind::infiniband,
                            dice.below(8) == 0 ? PortState::down : PortState::up,
                            Rate{25, Origin::reported}});
  }
  return Topology(machine);
}

CpuSet random_cpus(Dice& dice, const Topology& node) {
  std::vector<int> cpus{0};
  const int density = 1 + dice.below(4);
  const auto hosts = node.hosts();
  for (const CpuSet& core : hosts.front().cores) {
    std::ranges::copy_if(core, std::back_inserter(cpus),
                         [&](int) { return dice.below(4) < density; });
  }
  return CpuSet(cpus);
}

TEST(Placement, CpusAreAllowedDisjointAndWholeCores) {
  for_random_cases(1, 6, [](std::uint32_t seed, int gpus) {
    const Topology node = random_host(seed, gpus);
    Dice dice(seed);
    const CpuSet allowed = random_cpus(dice, node);
    const int ranks = 1 + dice.below(10);
    const Placement plan = place_ranks(node, {.ranks = ranks,
                                              .gpus_per_rank = 1 + dice.below(std::min(gpus, 2)),
                                              .surplus = static_cast<Surplus>(1 + dice.below(2)),
                                              .cpus = allowed});
    const std::vector<CpuSet> cores = node.hosts().front().cores;
    const auto usable =
        std::ranges::count_if(cores, [&](const CpuSet& core) { return !(core & allowed).empty(); });
    CpuSet given;
    ASSERT_EQ(count_of(plan.ranks), ranks);
    for (const RankPlacement& rank : plan.ranks) {
      EXPECT_FALSE(rank.cpus.empty());
      EXPECT_TRUE(allowed.includes(rank.cpus));
      EXPECT_TRUE((given & rank.cpus).empty() || allowed.size() < ranks);
      given = given | rank.cpus;
      for (const CpuSet& core : cores) {
        EXPECT_TRUE((core & rank.cpus).empty() || rank.cpus.includes(core & allowed) ||
                    usable < ranks);
      }
    }
    const auto says_so = [](const std::string& note) { return note.find("share") != note.npos; };
    EXPECT_EQ(std::ranges::any_of(plan.notes, says_so), usable < ranks);
  });
}

TEST(Placement, NoGpuIsGivenTwiceAndAsManyRanksAsPossibleAreServed) {
  for_random_cases(1, 7, [](std::uint32_t seed, int gpus) {
    const Topology node = random_host(seed, gpus);
    Dice dice(seed);
    PlacementRequest request{.ranks = 1 + dice.below(8), .gpus_per_rank = 1 + dice.below(3)};
    const int served = std::min(*request.ranks, gpus / request.gpus_per_rank);
    if (served < *request.ranks) {
      EXPECT_THROW(place_ranks(node, request), Unavailable);
      request.surplus = Surplus::none;
    }
    std::vector<int> given;
    for (const RankPlacement& rank : place_ranks(node, request).ranks) {
      EXPECT_EQ(count_of(rank.gpus), rank.local_rank < served ? request.gpus_per_rank : 0);
      given.insert(given.end(), rank.gpus.begin(), rank.gpus.end());
    }
    EXPECT_EQ(sorted_unique(given).size(), given.size());
  });
}

int sum_of_squares(const std::map<int, int>& loads) {
  return std::accumulate(loads.begin(), loads.end(), 0,
                         [](int sum, const auto& load) { return sum + load.second * load.second; });
}

// The least sum of squared loads, over every way to pick one entry of each list.
int most_even(std::span<const std::vector<int>> lists, std::map<int, int> loads = {}) {
  if (lists.empty()) return sum_of_squares(loads);
  int best = std::numeric_limits<int>::max();
  for (const int pick : lists.front()) {
    ++loads[pick];
    best = std::min(best, most_even(lists.subspan(1), loads));
    --loads[pick];
  }
  return best;
}

TEST(Placement, NicsAreTheNearestAndAsEvenAsAnyChoice) {
  for_random_cases(1, 5, [](std::uint32_t seed, int gpus) {
    const Topology node = random_host(seed, gpus);
    std::vector<std::vector<int>> nearest;
    std::map<int, std::vector<int>> gpus_near;
    std::map<int, int> users, first_users, owned;
    for (const RankPlacement& rank : place_ranks(node).ranks) {
      const Gpu& gpu = node.gpu(rank.gpus.front());
      nearest.push_back(nearest_nics(node, gpu));
      ASSERT_EQ(rank.nics.empty(), nearest.back().empty());
      if (rank.nics.empty()) return;
      EXPECT_TRUE(std::ranges::includes(nearest.back(), rank.nics));
      const auto kind = [&](const Nic& nic) { return node.host_route(gpu.part, nic.part).kind; };
      for (const int port : nearest.back()) {
        gpus_near[port].push_back(gpu.index);
        EXPECT_EQ(node.nics()[port].state, PortState::up);
        for (const Nic& other : node.nics()) {
          EXPECT_TRUE(other.state == PortState::down || kind(node.nics()[port]) <= kind(other));
        }
      }
      for (const int port : rank.nics) ++users[port];
      ++first_users[rank.nics.front()];
      owned[gpu.index] = count_of(rank.nics);
    }
    EXPECT_EQ(users.size(), gpus_near.size());
    EXPECT_EQ(sum_of_squares(first_users), most_even(nearest));
    if (sum_of_squares(first_users) > gpus) return;
    std::vector<std::vector<int>> takers;
    for (const auto& [port, near] : gpus_near) takers.push_back(near);
    EXPECT_EQ(sum_of_squares(owned), most_even(takers));
  });
}

// The node as a process sees it whose cgroup shows one GPU, which is then GPU 0.
Topology seen_from(const Topology& node, const Gpu& own) {
  Machine machine = node.description();
  machine.wiring.clear();
  machine.gpus = {{0, own.part}};
  for (const Gpu& gpu : node.gpus()) {
    if (gpu.index == own.index) continue;
    Part& part = machine.parts[gpu.part];
    machine.observations.push_back({.sign = Sign::gpu_hidden,
                                    .other = part.parent,
                                    .bus_id = part.bus_id,
                                    .tied_cpus = part.cpus});
    part = {.kind = PartKind::pcie_switch, .parent = part.parent};  // keeps the parts' numbers
  }
  return Topology(machine);
}

TEST(Placement, ARankThatSeesOneGpuGetsItsPartOfTheWholePlan) {
  for_random_cases(1, 8, [](std::uint32_t seed, int gpus) {
    const Topology node = random_host(seed, gpus);
    Dice dice(seed);
    const CpuSet cpus = random_cpus(dice, node);
    for (const RankPlacement& whole : place_ranks(node, {.cpus = cpus}).ranks) {
      const Topology confined = seen_from(node, node.gpu(whole.gpus.front()));
      for (const Placement& alone :
           {place_ranks(confined, {.cpus = cpus, .keep_to_share = true}),
            place_ranks(node, {.gpus = whole.gpus, .cpus = cpus, .keep_to_share = true})}) {
        EXPECT_EQ(alone.ranks.at(0).cpus.str(), whole.cpus.str());
        EXPECT_EQ(alone.ranks.at(0).nics, whole.nics);
        EXPECT_EQ(alone.ranks.at(0).numa, whole.numa);
      }
    }
  });
}

TEST(Placement, RanksTakeTheGpusInTheOrderGiven) {
  const Topology node = load_topology("frontier");
  const Placement plan = place_ranks(node, {.gpus = std::vector{5, 0}});
  EXPECT_EQ(plan.ranks.at(0).gpus, std::vector{5});
  EXPECT_EQ(plan.ranks.at(1).gpus, std::vector{0});
  EXPECT_THROW(place_ranks(node, {.gpus = std::vector{1, 1}}), InputError);
  EXPECT_THROW(place_ranks(node, {.host = 1}), InputError);
}

}  // namespace
}  // namespace gputopo::test
