// The hosts, devices and switches that each run passes through.

#include <fmt/format.h>

#include <set>

#include "base/collections.hpp"
#include "diagnose/hosts/evidence.hpp"
#include "model/network/host_names.hpp"

namespace gputopo::diagnose {
namespace {

/// The parts of one end.
struct EndPlace {
  int host = 0;
  std::optional<int> device;
  std::vector<int> domains;  ///< From the narrowest. Empty where its place is unknown.
  std::optional<int> leaf;   ///< If all its traffic enters one.
  std::vector<int> switches;
  std::vector<std::vector<int>> uplinks;  ///< By tier.
};

class Placer {
 public:
  Placer(Evidence& evidence, const Network* network) : evidence_(evidence), network_(network) {
    for (const JudgedRun& run : evidence.runs) {
      for (const HostEnd& end : run.ends) place_of(end);
    }
  }

  RunPath path_of(JudgedRun& run) {
    std::vector<const EndPlace*> places;
    for (const HostEnd& end : run.ends) places.push_back(&place_of(end));
    run.reach = reach_of(places);
    RunPath path;
    std::vector<int> shared;
    for (const EndPlace* place : places) {
      const bool receives = run.one_way && place != places.front();
      path.uses.push_back({place->host, receives});
      if (place->device) path.uses.push_back({*place->device, receives});
      path.hosts.push_back(place->host);
      path.ends.push_back(place->device.value_or(place->host));
      if (places.size() > 1) append(shared, place->switches);
      for (int tier = 0; tier < run.reach; ++tier) append(shared, place->uplinks[tier]);
      const auto share = uplink_share(*place, run.reach);
      path.is_cabled = path.is_cabled && share;
      path.uplink_share =
          std::min(path.uplink_share, share.value_or(even_share(*place, run.reach)));
    }
    for (const int part : sorted_unique(std::move(shared))) path.uses.push_back({part});
    std::ranges::sort(path.hosts);
    std::ranges::sort(path.ends);
    return path;
  }

 private:
  // Two rails of one domain meet only above their leaves.
  static int reach_of(const std::vector<const EndPlace*>& places) {
    const EndPlace& first = *places.front();
    int reach = 0;
    for (const EndPlace* place : places) {
      if (place->domains.empty()) return 0;
      const auto common = std::ranges::mismatch(first.domains, place->domains, std::not_equal_to{});
      reach = std::max(reach, static_cast<int>(common.in1 - first.domains.begin()));
      if (first.leaf && place->leaf && first.leaf != place->leaf) reach = std::max(reach, 1);
    }
    return reach;
  }

  const Domain& domain_at(int tier, int position) const {
    return tier == 0 ? network_->narrowest()[position] : network_->tiers()[tier][position];
  }

  std::optional<double> uplink_share(const EndPlace& place, int reach) const {
    double share = 1;
    for (int tier = 0; tier < reach; ++tier) {
      const Domain& own = domain_at(0, place.domains[0]);
      const auto above = domain_at(tier, place.domains[tier]).above;
      if (own.below.value_or(0) <= 0 || above.value_or(0) <= 0) return std::nullopt;
      const double of_a_host = own.below.value_or(0) / count_of(own.hosts);
      const int senders = count_of(tested_.at({tier, place.domains[tier]}));
      share = std::min(share, above.value_or(0) / (of_a_host * senders));
    }
    return share;
  }

  double even_share(const EndPlace& place, int reach) const {
    double share = 1;
    for (int tier = 0; tier < reach; ++tier)
      share /= count_of(tested_.at({tier, place.domains[tier]}));
    return share;
  }

  // Each end is placed once, so it joins each of its parts once.
  int part(ClusterPartKind kind, const Blame& named, const std::string& owner, const HostEnd& end,
           int tier = 0) {
    constexpr std::array suspect_kinds{SuspectKind::host, SuspectKind::device,
                                       SuspectKind::switches, SuspectKind::switch_uplinks};
    const auto [entry, is_new] = parts_.try_emplace({kind, named.key}, count_of(evidence_.parts));
    if (is_new) {
      evidence_.parts.push_back(
          {{named, suspect_kinds.at(static_cast<int>(kind))}, {kind, named.name, {}, tier}, owner});
    }
    if (is_new || kind != ClusterPartKind::host)
      evidence_.parts[entry->second].part.ends.push_back(end);
    return entry->second;
  }

  const EndPlace& place_of(const HostEnd& end) {
    const auto [entry, is_new] = places_.try_emplace(end);
    EndPlace& place = entry->second;
    if (!is_new) return place;
    const std::string key = as_key(end.host);
    place.host = part(ClusterPartKind::host, {.key = key, .name = end.host, .hosts = {end.host}},
                      end.host, {end.host});
    if (!end.device.empty()) {
      place.device = part(ClusterPartKind::device,
                          {.key = key + ":" + as_key(end.device),
                           .name = end.device + " of " + end.host,
                           .hosts = {end.host}},
                          end.host, end);
    }
    if (network_) add_switches(end, place);
    return place;
  }

  // A device that the network does not name, such as a GPU, may use any port.
  std::optional<int> leaf_of(int host, const std::string& device) const {
    std::set<int> all, named;
    for (const int position : network_->ports_of(host)) {
      const HostPort& port = network_->cabling().ports[position];
      all.insert(port.leaf);
      if (!device.empty() && port_name(port) == plain_device_name(device)) named.insert(port.leaf);
    }
    const std::set<int>& leaves = named.empty() ? all : named;
    return leaves.size() == 1 ? std::optional(*leaves.begin()) : std::nullopt;
  }

  // Leaves often share a description, and then only their GUIDs tell them apart.
  std::string name_of_leaf(int leaf) {
    const auto& switches = network_->cabling().switches;
    if (namesakes_.empty()) {
      for (const NetworkSwitch& each : switches) ++namesakes_[each.name];
    }
    const NetworkSwitch& own = switches[leaf];
    if (namesakes_[own.name] == 1) return own.name;
    return fmt::format("{} {:#x}", own.name, own.guid != 0 ? own.guid : leaf);
  }

  void add_switches(const HostEnd& end, EndPlace& place) {
    const std::optional<int> host = network_->find_host(end.host);
    if (!host || !network_->domain_of(*host)) return evidence_.unplaced.push_back(end.host);
    for (int tier = 0; tier < std::max(1, count_of(network_->tiers())); ++tier)
      place.domains.push_back(network_->domain_of(*host, tier).value_or(0));
    for (int tier = 0; tier < count_of(place.domains); ++tier)
      tested_[{tier, place.domains[tier]}].insert(*host);
    place.uplinks.resize(place.domains.size());
    place.leaf = leaf_of(*host, end.device);
    const std::string owner = fmt::format("domain {}", place.domains[0]);
    const auto add = [&](const std::string& noun, const std::string& name, int tier) {
      const std::string key =
          fmt::format("{}{}:{}", noun, tier > 0 ? std::to_string(tier + 1) : "", as_key(name));
      const std::string whole =
          tier > 0 ? fmt::format("{} {} in tier {}", noun, name, tier + 1) : noun + " " + name;
      if (tier == 0)
        place.switches.push_back(part(ClusterPartKind::switches, {key, whole}, owner, end));
      place.uplinks[tier].push_back(part(ClusterPartKind::uplinks,
                                         {"uplinks:" + key, "the uplinks of " + whole},
                                         tier == 0 ? owner : key, end, tier));
    };
    if (place.leaf) add("leaf", name_of_leaf(*place.leaf), 0);
    for (int tier = 0; tier < count_of(place.domains); ++tier) {
      const Domain& domain = domain_at(tier, place.domains[tier]);
      if (tier > 0 || !place.leaf || domain.switches.size() > 1) add("domain", domain.name, tier);
    }
  }

  Evidence& evidence_;
  const Network* network_;
  std::map<HostEnd, EndPlace> places_;
  std::map<std::pair<ClusterPartKind, std::string>, int> parts_;
  std::map<std::string_view, int> namesakes_;
  std::map<std::pair<int, int>, std::set<int>> tested_;  // hosts, by tier and domain
};

}  // namespace

void place_runs(Evidence& evidence, const Network* network) {
  evidence.has_network = network != nullptr;
  Placer placer(evidence, network);
  for (JudgedRun& run : evidence.runs) evidence.paths.push_back(placer.path_of(run));
  evidence.unplaced = sorted_unique(std::move(evidence.unplaced));
}

}  // namespace gputopo::diagnose
