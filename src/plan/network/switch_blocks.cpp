#include "base/collections.hpp"
#include "plan/network/cluster_network_data.hpp"

namespace gputopo {
namespace {

void find_blocks(const Network& network, int tier, TierBlocks& found) {
  const Cabling& cabling = network.cabling();
  std::vector<std::vector<int>> neighbours(cabling.switches.size());
  for (const Cable& cable : cabling.cables) {
    if (network.domain_of_switch(cable.a, tier) != network.domain_of_switch(cable.b, tier))
      continue;
    neighbours[cable.a].push_back(cable.b);
    neighbours[cable.b].push_back(cable.a);
  }
  found.block_of.assign(cabling.switches.size(), -1);
  for (int first = 0; first < count_of(cabling.switches); ++first) {
    const auto domain = network.domain_of_switch(first, tier);
    if (!domain || found.block_of[first] >= 0) continue;
    for (std::vector<int> open{first}; !open.empty();) {
      const int position = open.back();
      open.pop_back();
      if (found.block_of[position] >= 0) continue;
      found.block_of[position] = count_of(found.blocks);
      append(open, neighbours[position]);
    }
    found.blocks.push_back({*domain});
  }
}

// Where a domain leads to no other, the cables that leave it can still join its rails.
void add_block_uplinks(const Cabling& cabling, TierBlocks& found) {
  const auto add = [&](int position, const Cable& cable) {
    SwitchBlock& block = found.blocks[found.block_of[position]];
    ++block.uplinks;
    block.gbps = block.gbps && cable.rate.gbps ? std::optional(*block.gbps + *cable.rate.gbps)
                                               : std::nullopt;
  };
  const auto domain_at = [&](int position) {
    return found.block_of[position] < 0 ? -1 : found.blocks[found.block_of[position]].domain;
  };
  const Tier& domains = *found.domains;
  for (int domain = 0; domain < count_of(domains); ++domain) {
    for (const int uplink : domains[domain].uplinks) {
      const Cable& cable = cabling.cables[uplink];
      add(domain_at(cable.a) == domain ? cable.a : cable.b, cable);
    }
  }
  for (const Cable& cable : cabling.cables) {
    if (domain_at(cable.a) == domain_at(cable.b)) continue;
    for (const int end : {cable.a, cable.b}) {
      if (domain_at(end) >= 0 && domains[domain_at(end)].uplinks.empty()) add(end, cable);
    }
  }
}

}  // namespace

std::vector<TierBlocks> switch_blocks(const Network& network) {
  if (!network.cabling().physical) return {};
  std::vector<TierBlocks> tiers(std::max(1, count_of(network.tiers())));
  for (int tier = 0; tier < count_of(tiers); ++tier) {
    tiers[tier].domains = tier == 0 ? &network.narrowest() : &network.tiers()[tier];
    find_blocks(network, tier, tiers[tier]);
    add_block_uplinks(network.cabling(), tiers[tier]);
  }
  return tiers;
}

}  // namespace gputopo
