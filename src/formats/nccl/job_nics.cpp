#include "formats/nccl/job_nics.hpp"

#include <algorithm>

#include "base/collections.hpp"
#include "plan/graph/node.hpp"

namespace gputopo::job_nics {

bool is_usable(const Nic* nic) {
  return nic->kind != NicKind::virtual_interface && nic->state != PortState::down && !nic->unplaced;
}

bool needs_name(const Topology& topology, const PartTree& tree, PartId card) {
  if (topology.part(card).bus_id || std::ranges::none_of(tree.nics[card], is_usable)) return false;
  for (PartId id = *topology.part(card).parent; topology.part(id).parent;
       id = *topology.part(id).parent) {
    if (!topology.part(id).bus_id) return true;
  }
  return false;
}

std::vector<PartId> cards_to_name(const Topology& topology, const PartTree& tree, PartId top) {
  std::vector<PartId> cards;
  if (needs_name(topology, tree, top)) cards.push_back(top);
  for (const PartId child : tree.children[top]) append(cards, cards_to_name(topology, tree, child));
  return cards;
}

bool can_name(const Topology& topology, const PartTree& tree, PartId card) {
  const Part& numa = topology.part(topology.root_of(card));
  const Processor& cpu = topology.hosts()[numa.host].processor;
  const bool cpu_known =
      cpu.family > 0 ? !cpu.vendor.empty() : !cpu.arch.empty() && cpu.arch != "x86_64";
  return cpu_known && !numa.cpus.empty() && std::ranges::none_of(tree.nics[card], &Nic::unnamed);
}

bool has_interface_off_the_bus(const Topology& topology, int host) {
  return std::ranges::any_of(topology.nics(), [&](const Nic& nic) {
    const Part& card = topology.part(nic.part);
    return card.host == host && !card.bus_id &&
           (nic.unplaced || !nccl_graph::reaches_gpu_memory(nic));
  });
}

}  // namespace gputopo::job_nics
