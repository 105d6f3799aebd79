// Rings in one node against enumeration and renumbering, on seeded random machines.

#include <gtest/gtest.h>

#include <random>

#include "base/collections.hpp"
#include "gputopo/catalog.hpp"
#include "gputopo/load.hpp"
#include "plan/rings/hops.hpp"
#include "plan/rings/solver.hpp"
#include "support/property.hpp"
#include "support/random_machine.hpp"
#include "support/ring_oracle.hpp"

namespace gputopo::test {
namespace {

constexpr double ring_rounding = 1e-6;

TEST(Rings, AreValidAndCarryWhatTheySay) {
  for_random_cases(2, 7, [](auto seed, int size) {
    const Topology topology = random_machine(seed, size);
    const RingSet found = best_rings(topology, topology.gpu_indices());
    const auto listed = all_rings(topology, topology.gpu_indices());
    for (Ring ring : found.rings) {
      std::rotate(ring.gpus.begin(), std::ranges::min_element(ring.gpus), ring.gpus.end());
      EXPECT_TRUE(has(listed, ring.gpus));
    }
    EXPECT_LE(found.rings.size(), 32);
    EXPECT_EQ(found.hop_class, class_of_ring(topology, listed.front()));
    EXPECT_NEAR(*found.peak, peak_of_rings(topology, found.rings), ring_rounding);
    EXPECT_GE(*found.bound, *found.peak);
  });
}

TEST(Rings, NoListedSetCarriesMore) {
  for_random_cases(3, 5, [](auto seed, int size) {
    const Topology topology = random_machine(seed, size);
    const auto listed = all_rings(topology, topology.gpu_indices());
    EXPECT_GE(*best_rings(topology, topology.gpu_indices()).peak + ring_rounding,
              best_peak_by_listing(topology, listed, size < 5 ? 8 : 3));
  });
}

TEST(Rings, PassengersChangeNoBound) {
  int folded = 0;
  for (std::uint32_t seed = 0; folded < 25; ++seed) {
    const Topology topology = random_machine(seed, 3 + static_cast<int>(seed % 5));
    const Job job = job_of(topology, topology.gpu_indices());
    std::int64_t steps = 0;
    if (HopTable(topology).pose(job, HopClass::pcie, steps)->passengers.gpus.empty()) continue;
    ++folded;
    const auto whole =
        HopTable(topology).pose(job, HopClass::pcie, steps, Closing::inside, {false});
    RingSolver solver(whole->problem, whole->first);
    solver.solve();
    EXPECT_NEAR(*best_rings(topology, topology.gpu_indices()).peak, solver.peak(), ring_rounding);
  }
}

// Each score is then within the other's bound, so two that are proven are equal.
void expect_same_after_renumbering(const Topology& topology, std::uint32_t seed, int most_gpus) {
  const Renumbered other = renumbered(topology, seed);
  Order gpus = topology.gpu_indices();
  std::ranges::shuffle(gpus, std::mt19937(seed));
  gpus.resize(2 + seed % (std::min(most_gpus, count_of(gpus)) - 1));
  const RingSet before = best_rings(topology, gpus);
  const RingSet after = best_rings(other.topology, other.indices_of(gpus));
  EXPECT_EQ(before.hop_class, after.hop_class);
  EXPECT_LE(*before.peak, *after.bound + ring_rounding);
  EXPECT_LE(*after.peak, *before.bound + ring_rounding);
}

TEST(Rings, RenumberingARandomMachineChangesNoProvenScore) {
  for_random_cases(3, 8, [](auto seed, int size) {
    expect_same_after_renumbering(random_machine(seed, size), seed, 6);
  });
}

TEST(Rings, RenumberingACatalogMachineChangesNoProvenScore) {
  for (const CatalogEntry& entry : catalog()) {
    const Topology topology = load_topology(std::string(entry.name));
    for (std::uint32_t seed = 0; seed < 12; ++seed) {
      SCOPED_TRACE(std::string(entry.name) + ", seed " + std::to_string(seed));
      expect_same_after_renumbering(topology, seed, 7);
    }
  }
}

TEST(Rings, MirrorImagesOfAFrontierNodeScoreAlike) {
  const Topology frontier = load_topology("frontier");
  EXPECT_DOUBLE_EQ(*best_rings(frontier, {0, 1, 2}).peak, 100);
  EXPECT_DOUBLE_EQ(*best_rings(frontier, {0, 2, 3}).peak, 100);
}

}  // namespace
}  // namespace gputopo::test
