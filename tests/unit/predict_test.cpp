#include "gputopo/predict.hpp"

#include <gtest/gtest.h>

#include <random>

#include "gputopo/catalog.hpp"
#include "plan/rings/ring_routes.hpp"

namespace gputopo {
namespace {

Topology without_peer_access(Machine machine) {
  const Topology plain(machine);
  for (const Gpu& a : plain.gpus()) {
    for (const Gpu& b : plain.gpus()) {
      if (a.index < b.index)
        machine.observations.push_back({Sign::peer_access_off, a.part, b.part});
    }
  }
  return Topology(machine);
}

TEST(Predict, RingsInOneNodeApproachWhatSelectRanksBy) {
  std::vector<Topology> machines{without_peer_access(catalog_machine("pcie-8gpu").value())};
  for (const char* name : {"pcie-8gpu", "dgx1-v100", "summit", "mi250", "mi300x", "dgx-h100"}) {
    machines.emplace_back(catalog_machine(name).value());
  }
  std::mt19937 random(16);
  for (const Topology& topology : machines) {
    for (std::size_t round = 0; round < 8; ++round) {
      std::vector<int> gpus = topology.gpu_indices();
      std::ranges::shuffle(gpus, random);
      gpus.resize(2 + round % 4);
      std::ranges::sort(gpus);
      const Cluster cluster({{topology, gpus, 1}});
      const CollectiveModel model(cluster, cluster_rings(cluster));
      const Prediction ring = model.predict(Collective::all_reduce, std::uint64_t{1} << 40).at(0);
      ASSERT_EQ(ring.algorithm, Algorithm::ring);
      EXPECT_NEAR(ring.busbw / attained_rings(topology, gpus).peak.value(), 1, 1e-3)
          << topology.name() << testing::PrintToString(gpus);
    }
  }
}

}  // namespace
}  // namespace gputopo
