#include "support/random_machine.hpp"

#include <algorithm>
#include <numeric>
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

std::vector<int> Renumbered::indices_of(std::vector<int> old_indices) const {
  for (int& index : old_indices) index = new_index.at(index);
  return old_indices;
}

Renumbered renumbered(const Topology& topology, std::uint32_t seed) {
  std::mt19937 random(seed);
  Machine machine = topology.description();
  // A parent must come before its children, so parts are shuffled within each depth.
  std::vector<int> order(machine.parts.size()), depth(order.size()), place(order.size());
  for (std::size_t part = 0; part < order.size(); ++part) {
    if (const auto parent = machine.parts[part].parent) depth[part] = depth[*parent] + 1;
  }
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, random);
  std::ranges::stable_sort(order, {}, [&](int part) { return depth[part]; });
  machine.parts.clear();
  for (const int old : order) {
    Part part = topology.description().parts[old];
    if (part.parent) part.parent = place[*part.parent];
    place[old] = machine.add(part);
  }
  for (Wiring& wire : machine.wiring)
    std::tie(wire.a, wire.b) = std::pair(place[wire.a], place[wire.b]);
  std::ranges::shuffle(machine.wiring, random);
  for (Nic& nic : machine.nics) nic.part = place[nic.part];
  for (Observation& seen : machine.observations) {
    if (seen.part) seen.part = place[*seen.part];
    if (seen.other) seen.other = place[*seen.other];
  }
  std::vector<int> indices = topology.gpu_indices();
  std::ranges::shuffle(indices, random);
  std::map<int, int> new_index;
  for (Gpu& gpu : machine.gpus) {
    gpu.index = new_index.emplace(gpu.index, indices[new_index.size()]).first->second;
    gpu.part = place[gpu.part];
    gpu.physical.reset();
  }
  return {Topology(machine), new_index};
}

}  // namespace gputopo::test
