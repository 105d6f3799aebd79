// Cables a cluster's nodes as a network has their hosts.

#include <set>

#include "base/collections.hpp"
#include "base/hostlist.hpp"
#include "base/message.hpp"
#include "base/text.hpp"
#include "plan/network/cluster_network_data.hpp"
#include "plan/network/nic_match.hpp"

namespace gputopo {
namespace {

// Positions in the topology's hosts.
std::vector<int> places_of(const NodeKind& kind) {
  const Topology& topology = kind.topology;
  std::vector<int> places;
  for (const int gpu : kind.gpus.empty() ? topology.gpu_indices() : kind.gpus)
    places.push_back(topology.part(topology.gpu(gpu).part).host);
  return sorted_unique(places);
}

std::vector<int> find_job_hosts(const Network& network, const std::vector<std::string>& names) {
  std::vector<int> hosts;
  std::vector<std::string> missing;
  std::set<int> seen;
  for (const std::string& name : names) {
    const auto host = network.find_host(name);
    if (host && !seen.insert(*host).second)
      throw InputError("the host " + in_quotes(name) + " is listed twice");
    host ? hosts.push_back(*host) : missing.push_back(printable(name));
  }
  if (!missing.empty()) {
    throw InputError(say("the network has no host {}; 'show {}' lists its hosts",
                         some_names(missing), Option::network));
  }
  for (std::size_t at = 1; at < hosts.size(); ++at) {
    if (network.joins(hosts[at - 1], hosts[at])) continue;
    throw Unavailable(say("no switches join the hosts {} and {}, so no job can span them",
                          printable(names[at - 1]), printable(names[at])));
  }
  return hosts;
}

/// By NIC: 0 if the network lacks it, a lower GB/s than its own, or else nothing.
using NicLimits = std::vector<std::optional<double>>;

Topology with_limits(const Topology& topology, const NicLimits& limits) {
  if (limits == NicLimits(limits.size())) return topology;
  Machine machine = topology.description();
  for (std::size_t nic = 0; nic < limits.size(); ++nic) {
    if (limits[nic] == 0.0) machine.nics[nic].state = PortState::down;
    if (limits[nic] > 0.0) machine.nics[nic].peak = Rate{*limits[nic], Origin::reported};
  }
  return Topology(std::move(machine));
}

// By switch: whether it has no uplink, in a job that would need one.
std::vector<bool> cut_off_leaves(const Network& network, const std::vector<int>& hosts) {
  std::set<std::optional<int>> domains;
  for (const int host : hosts) domains.insert(network.domain_of(host));
  domains.erase(std::nullopt);
  std::vector<bool> cut_off(network.cabling().switches.size(), domains.size() > 1);
  for (const Cable& cable : network.cabling().cables) cut_off[cable.a] = cut_off[cable.b] = false;
  return cut_off;
}

class NodeCabler {
 public:
  NodeCabler(ClusterNetwork::Data& data, const std::vector<int>& hosts)
      : data_(data), network_(data.network), cut_off_(cut_off_leaves(network_, hosts)) {}

  void add(const NodeKind& kind, std::span<const int> hosts) {
    const std::vector<int> places = places_of(kind);
    const std::vector<NicMatch> matches = matches_of(kind, places, hosts);
    std::map<NicLimits, Topology> topologies;
    std::optional<NicLimits> last;
    for (std::size_t first = 0; first < hosts.size(); first += places.size()) {
      NicLimits limits(kind.topology.nics().size());
      data_.names.push_back(name_of_host(hosts[first]));
      data_.leaves.emplace_back(limits.size(), -1);
      for (std::size_t at = 0; at < matches.size(); ++at)
        plug(kind.topology, places[at], matches[at], hosts[first + at], limits);
      if (!topologies.contains(limits))
        topologies.emplace(limits, with_limits(kind.topology, limits));
      if (limits != last) kinds_.push_back({topologies.at(limits), kind.gpus, 0});
      ++kinds_.back().nodes;
      last = std::move(limits);
    }
    if (places.size() == 1) return;
    add_once(data_.notes, say("each run of {} hosts is taken to be one {}", places.size(),
                              printable(kind.topology.name())));
  }

  void finish() {
    data_.cluster = Cluster(std::move(kinds_));
    const auto note = [&](const std::vector<std::string>& hosts, std::string_view pattern) {
      if (!hosts.empty()) data_.notes.push_back(say(pattern, some_names(hosts)));
    };
    note(unplaced_, "the network does not place {}, so it limits no traffic to or from there");
    note(short_of_ports_, "the network has fewer ports than usual for {}");
    if (!short_of_ports_.empty() && network_.cabling().unnamed_ports() > 0) {
      data_.notes.push_back(say("it also has {} of no known host, which {} can name",
                                counted(network_.cabling().unnamed_ports(), "port"),
                                Option::names));
    }
    note(slowed_, "a cable is slower than its NIC on {}");
    note(with_spare_ports_, "ports are left unused on {}, where the node has no NIC for them");
  }

 private:
  std::string name_of_host(int host) const { return network_.cabling().hosts[host].name; }

  std::vector<NicMatch> matches_of(const NodeKind& kind, const std::vector<int>& places,
                                   std::span<const int> hosts) {
    std::vector<NicMatch> matches;
    if (!network_.cabling().physical) return matches;
    for (std::size_t at = 0; at < places.size(); ++at) {
      std::vector<int> alike;
      for (std::size_t next = at; next < hosts.size(); next += places.size()) {
        if (!network_.ports_of(hosts[next]).empty()) alike.push_back(hosts[next]);
      }
      if (matches.emplace_back(kind, places[at], network_, alike).by_name() || alike.empty())
        continue;
      add_once(
          data_.notes,
          say("the network's ports are not named as the NICs of {}, so they are matched in order",
              printable(kind.topology.name())));
    }
    return matches;
  }

  void plug(const Topology& topology, int place, const NicMatch& match, int host,
            NicLimits& limits) {
    const auto ports = network_.ports_of(host);
    if (ports.empty()) return unplaced_.push_back(name_of_host(host));
    for (int nic = 0; nic < count_of(limits); ++nic) {
      if (topology.part(topology.nics()[nic].part).host == place) limits[nic] = 0;
    }
    const std::vector<int> nics = match.nics_of(host);
    bool slowed = false;
    for (int at = 0; at < count_of(ports); ++at) {
      if (nics[at] < 0) continue;
      const HostPort& port = network_.cabling().ports[ports[at]];
      if (cut_off_[port.leaf]) continue;
      const auto& own = topology.nics()[nics[at]].peak;
      data_.leaves.back()[nics[at]] = port.leaf;
      limits[nics[at]] =
          !own || port.rate.gbps < own->gbps * (1 - 1e-9) ? port.rate.gbps : std::nullopt;
      slowed = slowed || (own && limits[nics[at]]);
    }
    if (slowed) slowed_.push_back(name_of_host(host));
    if (has(nics, -1)) with_spare_ports_.push_back(name_of_host(host));
    if (count_of(ports) < network_.usual_ports()) short_of_ports_.push_back(name_of_host(host));
  }

  ClusterNetwork::Data& data_;
  const Network& network_;
  std::vector<bool> cut_off_;
  std::vector<NodeKind> kinds_;
  std::vector<std::string> unplaced_, short_of_ports_, slowed_, with_spare_ports_;
};

void note_unknown_uplinks(ClusterNetwork::Data& data) {
  if (data.tiers.empty()) {
    data.notes.emplace_back("the network's source gives no rates, so the network limits nothing");
  }
  for (const TierBlocks& tier : data.tiers) {
    std::set<int> used;
    for (const std::vector<int>& leaves : data.leaves) {
      for (const int leaf : leaves) {
        if (leaf >= 0 && tier.block_of[leaf] >= 0) used.insert(tier.block_of[leaf]);
      }
    }
    std::vector<std::string> domains;
    for (const int block : used) {
      if (used.size() > 1 && tier.blocks[block].gbps.value_or(0) <= 0)
        domains.push_back(printable((*tier.domains)[tier.blocks[block].domain].name));
    }
    if (domains.empty()) continue;
    add_once(data.notes, say("some switches of {} have no uplinks of known rate, and limit nothing",
                             some_names(sorted_unique(domains))));
  }
}

}  // namespace

int hosts_per_node(const NodeKind& kind) { return count_of(places_of(kind)); }

ClusterNetwork::ClusterNetwork(const Cluster& cluster, const Network& network,
                               const std::vector<std::string>& hosts) {
  int needed = 0;
  for (const NodeKind& kind : cluster.kinds()) needed += kind.nodes * hosts_per_node(kind);
  if (needed != count_of(hosts)) {
    throw InputError(say("the cluster has {}, and {} names {}", counted(needed, "host"),
                         Option::hosts, hosts.size()));
  }
  const std::vector<int> found = find_job_hosts(network, hosts);
  const auto data = std::make_shared<Data>(Data{network, cluster, switch_blocks(network)});
  NodeCabler cabler(*data, found);
  std::span<const int> left = found;
  for (const NodeKind& kind : cluster.kinds()) {
    const int count = kind.nodes * hosts_per_node(kind);
    cabler.add(kind, left.first(count));
    left = left.subspan(count);
  }
  cabler.finish();
  note_unknown_uplinks(*data);
  data_ = data;
}

const Cluster& ClusterNetwork::cluster() const { return data_->cluster; }

std::span<const Message> ClusterNetwork::notes() const { return data_->notes; }

}  // namespace gputopo
