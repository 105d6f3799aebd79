#include "plan/network/uplink_loads.hpp"

#include <map>

#include "base/collections.hpp"
#include "base/hostlist.hpp"
#include "base/message.hpp"
#include "base/text.hpp"

namespace gputopo {
namespace {

struct DomainLoad {
  double gigabytes = 0;
  double gbps = 0;
  int uplinks = 0;
  bool known = true;

  double seconds() const { return known && gbps > 0 ? gigabytes / gbps : 0; }
};

std::vector<DomainLoad> loads_by_domain(const TierBlocks& tier,
                                        const std::vector<std::array<double, 2>>& loads, int way) {
  std::vector<DomainLoad> domains(tier.domains->size());
  for (std::size_t at = 0; at < loads.size(); ++at) {
    if (loads[at][way] < 1e-12) continue;
    const SwitchBlock& block = tier.blocks[at];
    DomainLoad& domain = domains[block.domain];
    domain.gigabytes += loads[at][way];
    domain.gbps += block.gbps.value_or(0);
    domain.uplinks += block.uplinks;
    domain.known = domain.known && block.gbps;
  }
  return domains;
}

std::string uplinks_in_words(const Tier& tier, const std::map<int, DomainLoad>& full) {
  std::vector<std::string> names;
  double least = full.begin()->second.gbps, most = least;
  for (const auto& [domain, load] : full) {
    names.push_back(printable(tier[domain].name));
    least = std::min(least, load.gbps);
    most = std::max(most, load.gbps);
  }
  const bool one = names.size() == 1;
  return say("the uplinks of {} {} ({}{} GB/s {})", one ? "domain" : "domains", some_names(names),
             figure(least), figure(least) == figure(most) ? "" : " to " + figure(most),
             one ? "on " + counted(full.begin()->second.uplinks, "cable") : "a domain");
}

}  // namespace

UplinkLoads::UplinkLoads(const Cluster& cluster, const ClusterNetwork& network)
    : data_(network.data()) {
  bool fits = cluster.nodes() == count_of(data_.leaves);
  for (int node = 0; fits && node < cluster.nodes(); ++node)
    fits =
        cluster.kinds()[cluster.kind_of(node)].topology.nics().size() == data_.leaves[node].size();
  if (!fits) throw InputError("the network's hosts are those of another cluster");
  for (const TierBlocks& tier : data_.tiers) loads_.emplace_back(tier.blocks.size());
}

void UplinkLoads::send(NodePort from, NodePort to, double gigabytes) {
  const std::array leaves{leaf_of(from), leaf_of(to)};
  if (leaves[0] < 0 || leaves[1] < 0) return;
  for (std::size_t tier = 0; tier < loads_.size(); ++tier) {
    const std::vector<int>& block_of = data_.tiers[tier].block_of;
    if (block_of[leaves[0]] == block_of[leaves[1]]) return;
    for (const int way : {0, 1}) {
      if (const int block = block_of[leaves[way]]; block >= 0)
        loads_[tier][block][way] += gigabytes;
    }
  }
}

// A block's ranks send to all ranks outside it, less those of their own nodes.
void UplinkLoads::exchange(std::span<const Member> members, double gigabytes) {
  for (std::size_t tier = 0; tier < loads_.size(); ++tier) {
    std::map<int, double> by_block, by_node;
    std::map<std::pair<int, int>, double> by_both;
    double all = 0;
    for (const Member& member : members) {
      const int leaf = leaf_of(member.port);
      if (leaf < 0) continue;
      const int block = data_.tiers[tier].block_of[leaf];
      for (double* sum : {&all, &by_block[block], &by_node[member.port.node],
                          &by_both[{block, member.port.node}]})
        *sum += member.ranks;
    }
    for (const auto& [place, ranks] : by_both) {
      const auto [block, node] = place;
      const double peers = all - by_block[block] - (by_node[node] - ranks);
      if (block < 0 || peers < 1e-6) continue;
      for (double& load : loads_[tier][block]) load += ranks * peers * gigabytes;
    }
  }
}

UplinkLimit UplinkLoads::limit() const {
  UplinkLimit limit;
  for (std::size_t tier = 0; tier < loads_.size(); ++tier) {
    std::map<int, DomainLoad> full;
    for (const int way : {0, 1}) {
      const auto domains = loads_by_domain(data_.tiers[tier], loads_[tier], way);
      for (int domain = 0; domain < count_of(domains); ++domain) {
        const double seconds = domains[domain].seconds();
        if (seconds > limit.seconds * (1 + 1e-9)) {
          limit.seconds = seconds;
          full = {{domain, domains[domain]}};
        }
        if (!full.empty() && seconds > limit.seconds * (1 - 1e-9))
          full.emplace(domain, domains[domain]);
      }
    }
    if (!full.empty()) limit.words = uplinks_in_words(*data_.tiers[tier].domains, full);
  }
  return limit;
}

}  // namespace gputopo
