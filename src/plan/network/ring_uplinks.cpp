// What the uplinks leave of a cluster's rings and trees.

#include <set>

#include "base/collections.hpp"
#include "gputopo/cluster_trees.hpp"
#include "plan/network/uplink_loads.hpp"
#include "plan/place/nearest_nics.hpp"

namespace gputopo {
namespace {

// By node: the one domain that all its ports are in, or else -1.
std::vector<int> domains_of_nodes(const ClusterNetwork::Data& data, const TierBlocks& tier) {
  std::vector<int> domains;
  for (const std::vector<int>& leaves : data.leaves) {
    std::optional<int> common;
    for (const int leaf : leaves) {
      if (leaf < 0) continue;
      const int domain = tier.block_of[leaf] < 0 ? -1 : tier.blocks[tier.block_of[leaf]].domain;
      common = common.value_or(domain) == domain ? domain : -1;
    }
    domains.push_back(common.value_or(-1));
  }
  return domains;
}

// By domain: the GB/s of all the uplinks that the job's own NICs reach, or 0 if unknown.
std::vector<double> uplinks_in_reach(const Cluster& cluster, const ClusterNetwork::Data& data,
                                     const TierBlocks& tier) {
  std::set<int> blocks;
  int node = 0;
  for (const NodeKind& kind : cluster.kinds()) {
    const std::vector<int> own = own_ports(kind.topology, kind.gpus);
    for (const int end = node + kind.nodes; node < end; ++node) {
      for (const int nic : own) {
        if (const int leaf = data.leaves[node][nic]; leaf >= 0) blocks.insert(tier.block_of[leaf]);
      }
    }
  }
  blocks.erase(-1);
  std::vector<double> gbps(tier.domains->size());
  for (const int at : blocks) gbps[tier.blocks[at].domain] += tier.blocks[at].gbps.value_or(0);
  for (const int at : blocks) {
    if (!tier.blocks[at].gbps) gbps[tier.blocks[at].domain] = 0;
  }
  return gbps;
}

// Whatever their rails, rings leave and enter a domain where the order of the nodes does. And the
// data of the ranks on either side of a domain's uplinks must cross them in any all-gather.
void lower_bounds(const Cluster& cluster, const ClusterNetwork::Data& data, const TierBlocks& tier,
                  ClusterRings& rings) {
  const std::vector<int> domains = domains_of_nodes(data, tier);
  const std::vector<double> gbps = uplinks_in_reach(cluster, data, tier);
  std::vector<int> exits(gbps.size()), entries(exits), ranks(exits);
  for (int node = 0; node < cluster.nodes(); ++node) {
    const int here = domains[node], next = domains[(node + 1) % cluster.nodes()];
    if (here < 0) continue;
    ranks[here] += count_of(cluster.kinds()[cluster.kind_of(node)].gpus);
    if (next < 0 || next == here) continue;
    ++exits[here];
    ++entries[next];
  }
  const bool all_placed = !has(domains, -1);
  for (std::size_t domain = 0; domain < gbps.size(); ++domain) {
    const int crossings = std::max(exits[domain], entries[domain]);
    if (crossings == 0 || gbps[domain] == 0) continue;
    rings.bound = std::min(*rings.bound, gbps[domain] / crossings);
    const double all = (*tier.domains)[domain].above.value_or(0);
    if (!all_placed || !rings.cut_bound || all == 0) continue;
    const int larger_side = std::max(ranks[domain], cluster.ranks() - ranks[domain]);
    rings.cut_bound = std::min(*rings.cut_bound, all * (cluster.ranks() - 1) / larger_side);
  }
}

}  // namespace

UplinkLimit ring_uplinks(const Cluster& cluster, const ClusterRings& rings,
                         const ClusterNetwork& network) {
  UplinkLoads loads(cluster, network);
  for (int node = 0; node < cluster.nodes(); ++node) {
    const int next = (node + 1) % cluster.nodes();
    const auto &ours = rings.through(cluster, node), &theirs = rings.through(cluster, next);
    for (std::size_t ring = 0; ring < ours.size(); ++ring)
      loads.send({node, *ours[ring].nic_out}, {next, *theirs[ring].nic_in}, 1.0 / count_of(ours));
  }
  return loads.limit();
}

UplinkLimit tree_uplinks(const Cluster& cluster, const ClusterRings& rings,
                         const ClusterNetwork& network) {
  UplinkLoads loads(cluster, network);
  for (int node = 0; node < cluster.nodes(); ++node) {
    for (int tree = 0; tree < trees_per_ring; ++tree) {
      const auto parent = node_tree_neighbours(cluster.nodes(), tree, node).parent;
      if (!parent) continue;
      const auto &ours = rings.by_kind[cluster.kind_of(node)],
                 &theirs = rings.by_kind[cluster.kind_of(*parent)];
      const double share = 1.0 / (trees_per_ring * count_of(ours));
      for (std::size_t ring = 0; ring < ours.size(); ++ring) {
        const NodePort below{node, *ours[ring].nic_in}, above{*parent, *theirs[ring].nic_in};
        loads.send(below, above, share);
        loads.send(above, below, share);
      }
    }
  }
  return loads.limit();
}

bool heed_uplinks(const Cluster& cluster, const ClusterNetwork& network, ClusterRings& rings) {
  const UplinkLimit limit = ring_uplinks(cluster, rings, network);
  if (limit.seconds * *rings.peak <= 1 + 1e-9) return false;
  rings.peak = 1 / limit.seconds;
  rings.bottleneck = limit.words;
  return true;
}

void bound_by_uplinks(const Cluster& cluster, const ClusterNetwork& network, ClusterRings& rings) {
  for (const TierBlocks& tier : network.data().tiers)
    lower_bounds(cluster, network.data(), tier, rings);
  rings.bound = std::max(rings.bound, rings.peak);
}

}  // namespace gputopo
