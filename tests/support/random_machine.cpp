#include "support/random_machine.hpp"

#include <random>

namespace gputopo::test {

Topology random_machine(std::uint32_t seed, int gpus) {
  std::mt19937 random(seed);
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  Machine machine{.name = "random", .hosts = {{}}};
  std::vector<PartId> parents;
  for (int numa = 0, nodes = 1 + below(2); numa < nodes; ++numa) {
    parents.push_back(machine.add({.numa = numa}));
  }
  const auto add_pci = [&](PartKind kind) {
    return machine.add({.kind = kind,
                        .parent = parents[below(static_cast<int>(parents.size()))],
                        .pcie = PcieMode{4, below(5) == 0 ? 8 : 16}});
  };
  for (int switches = below(4); switches > 0; --switches) {
    parents.push_back(add_pci(PartKind::pcie_switch));
  }
  const bool amd = below(2) == 0;
  for (int i = 0, index = 0; i < gpus; ++i, index += below(6) == 0 ? 2 : 1) {
    machine.gpus.push_back({index, add_pci(PartKind::gpu), amd ? Vendor::amd : Vendor::nvidia});
  }
  const int widths = 1 + below(3);
  const auto link = [&](PartId a, PartId b) {
    machine.wiring.push_back({a, b, amd ? LinkKind::xgmi : LinkKind::nvlink, 1 + below(widths),
                              Rate{25, Origin::nominal}});
  };
  if (!amd && below(4) == 0) {
    const PartId fabric = machine.add({.kind = PartKind::fabric_switch});
    for (const Gpu& gpu : machine.gpus) {
      if (below(6) != 0) link(gpu.part, fabric);
    }
    return Topology(machine);
  }
  const int density = below(6);
  for (int a = 0; a < gpus; ++a) {
    for (int b = a + 1; b < gpus; ++b) {
      if (below(5) < density) link(machine.gpus[a].part, machine.gpus[b].part);
    }
  }
  return Topology(machine);
}

}  // namespace gputopo::test
