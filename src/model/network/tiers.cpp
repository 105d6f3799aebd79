// Hosts are grouped by their leaves, those domains by the switches above them, and so on.

#include <fmt/format.h>

#include <set>

#include "base/allowance.hpp"
#include "base/collections.hpp"
#include "base/hostlist.hpp"
#include "model/network/grouping.hpp"
#include "model/network/network_data.hpp"

namespace gputopo {
namespace {

// A domain has few cables to its leaves, so one stray weighs much. Higher up, a chassis' line cards
// give loose clusters that must not pass for a tier.
constexpr double strays_of_hosts = 1.0 / 3, strays_of_domains = 1.0 / 8;

// A host with more ports than usual, such as one for storage, must not join the others' leaves.
std::vector<std::vector<int>> leaves_of_hosts(const Network::Data& data,
                                              const std::vector<int>& hosts) {
  const auto is_larger = [&](int host) {
    return data.usual_ports && count_of(data.host_ports[host]) > data.usual_ports;
  };
  std::vector<bool> has_usual(data.level.size());
  for (const HostPort& port : data.cabling.ports) {
    if (port.host && data.shapes_tiers(*port.host) && !is_larger(*port.host))
      has_usual[port.leaf] = true;
  }
  std::vector<std::vector<int>> leaves;
  for (const int host : hosts) {
    std::vector<int> all;
    for (const int port : data.host_ports[host]) all.push_back(data.cabling.ports[port].leaf);
    auto proper = those_that(all, [&](int leaf) { return data.level[leaf] == 1; });
    const auto shared = std::ranges::find_if(proper, [&](int leaf) { return has_usual[leaf]; });
    if (is_larger(host) && shared != proper.end()) proper = {*shared};
    leaves.push_back(proper.empty() ? all : proper);
  }
  return leaves;
}

void add_narrowest(Network::Data& data) {
  const Cabling& cabling = data.cabling;
  const auto hosts = those_that(data.in_name_order, [&](int host) {
    return data.shapes_tiers(host) && !data.host_ports[host].empty();
  });
  const Grouping grouping = group_by_switches(leaves_of_hosts(data, hosts), strays_of_hosts);
  Tier& tier = data.tiers.emplace_back(grouping.groups);
  for (int member = 0; member < count_of(hosts); ++member)
    tier[grouping.group[member]].hosts.push_back(hosts[member]);
  for (const auto& [leaf, group] : grouping.owner) tier[group].switches.push_back(leaf);
  for (int host = 0; host < count_of(cabling.hosts); ++host) {
    if (data.shapes_tiers(host)) continue;
    for (const int port : data.host_ports[host]) {
      const auto owner = grouping.owner.find(cabling.ports[port].leaf);
      if (owner == grouping.owner.end()) continue;
      tier[owner->second].hosts.push_back(host);
      break;
    }
  }
}

// A host on a switch of that level counts as one cable to it.
std::vector<int> switches_above(const Network::Data& data, const std::vector<int>& switches,
                                int level) {
  std::vector<int> above;
  for (const int position : switches) {
    if (data.level[position] == level) above.push_back(position);
    if (data.level[position] >= level) continue;
    for (const int cable : data.switch_cables[position]) {
      if (data.level[data.far_end(cable, position)] == level)
        above.push_back(data.far_end(cable, position));
    }
  }
  return above;
}

// It takes the switches.
void add_tier(Network::Data& data, const Grouping& grouping,
              std::vector<std::vector<int>>& switches) {
  Tier tier(grouping.groups);
  for (int group = 0; group < grouping.groups; ++group) tier[group].switches.swap(switches[group]);
  for (int child = 0; child < count_of(grouping.group); ++child) {
    Domain& narrower = data.tiers.back()[child];
    append(tier[narrower.parent.emplace(grouping.group[child])].hosts, narrower.hosts);
  }
  data.tiers.push_back(std::move(tier));
}

// A scheduler's levels are all kept. A real one that joins nothing, such as a leaf whose hosts are
// off, is no tier.
void add_wider(Network::Data& data) {
  // By domain of the widest tier so far: all its switches, and those of levels that were no tier.
  std::vector<std::vector<int>> reached, passed(data.tiers.back().size());
  for (const Domain& domain : data.tiers.back()) reached.push_back(domain.switches);
  const int highest = std::ranges::max(data.level);
  check_limit(highest - 1, data.cabling.physical ? limits::nesting : limits::network_tiers,
              "levels of switches above the leaves");
  for (int level = 2; level <= highest && reached.size() > 1; ++level) {
    std::vector<std::vector<int>> above;
    for (const auto& switches : reached) above.push_back(switches_above(data, switches, level));
    const Grouping grouping = group_by_switches(above, strays_of_domains);
    std::vector<std::vector<int>> wider(grouping.groups), own(grouping.groups);
    for (const auto& [position, group] : grouping.owner) {
      wider[group].push_back(position);
      own[group].push_back(position);
    }
    for (int child = 0; child < count_of(reached); ++child) {
      append(wider[grouping.group[child]], reached[child]);
      append(own[grouping.group[child]], passed[child]);
    }
    if (!data.cabling.physical || grouping.groups < count_of(reached))
      add_tier(data, grouping, own);
    reached = std::move(wider);
    passed = std::move(own);
  }
}

// From the widest tier down, so that a parent is in its place before its children.
void sort_domains(Network::Data& data) {
  std::vector<int> rank(data.in_name_order.size()), moved;
  for (int place = 0; place < count_of(rank); ++place) rank[data.in_name_order[place]] = place;
  for (auto tier = data.tiers.rbegin(); tier != data.tiers.rend(); ++tier) {
    std::vector<std::tuple<std::optional<int>, int, int>> keys;
    for (Domain& domain : *tier) {
      std::ranges::sort(domain.hosts, {}, [&](int host) { return rank[host]; });
      if (domain.parent) domain.parent = moved[*domain.parent];
      const int first =
          *std::ranges::find_if(domain.hosts, [&](int host) { return data.shapes_tiers(host); });
      keys.emplace_back(domain.parent, rank[first], count_of(keys));
    }
    std::ranges::sort(keys);
    Tier sorted;
    moved.resize(keys.size());
    for (const auto& [parent, first, old] : keys) {
      moved[old] = count_of(sorted);
      sorted.push_back(std::move((*tier)[old]));
    }
    *tier = std::move(sorted);
  }
}

// After its first switch, or else its only child. A parent's name tells namesakes apart.
void name_domains(Network::Data& data) {
  const auto name_of_switch = [&](int position) -> std::string_view {
    return data.cabling.switches[position].name;
  };
  for (int tier = 0; tier < count_of(data.tiers); ++tier) {
    for (Domain& domain : data.tiers[tier]) {
      std::ranges::sort(domain.switches, natural_less, name_of_switch);
      if (!domain.switches.empty()) domain.name = name_of_switch(domain.switches.front());
      if (domain.parent) data.tiers[tier + 1][*domain.parent].name = domain.name;
    }
  }
  for (int tier = count_of(data.tiers) - 1; tier >= 0; --tier) {
    std::map<std::string, int> uses;
    for (const Domain& domain : data.tiers[tier]) ++uses[domain.name];
    std::set<std::string> taken;
    for (Domain& domain : data.tiers[tier]) {
      if (uses[domain.name] > 1 && domain.parent)
        domain.name = data.tiers[tier + 1][*domain.parent].name + "/" + domain.name;
      if (taken.contains(domain.name)) domain.name += fmt::format("-{}", taken.size() + 1);
      while (!taken.insert(domain.name).second) domain.name += "x";
    }
  }
}

}  // namespace

void find_tiers(Network::Data& data) {
  add_narrowest(data);
  if (!data.level.empty()) add_wider(data);
  if (data.tiers.size() > 1 && data.tiers.back().size() == 1) {
    data.tiers.pop_back();
    for (Domain& domain : data.tiers.back()) domain.parent.reset();
  }
  // One domain is not the whole network if there are compute hosts outside it.
  const auto is_outside = [&](int host) {
    return data.shapes_tiers(host) && data.host_ports[host].empty();
  };
  data.has_tiers = data.tiers.front().size() > 1;
  for (int host = 0; host < count_of(data.host_ports) && !data.tiers.front().empty(); ++host)
    data.has_tiers = data.has_tiers || is_outside(host);
}

void arrange_tiers(Network::Data& data) {
  sort_domains(data);
  name_domains(data);
  data.host_domain.assign(data.cabling.hosts.size(), -1);
  for (int tier = 0; tier < count_of(data.tiers); ++tier) {
    std::vector<int> owners(data.cabling.switches.size(), -1);
    for (int domain = 0; domain < count_of(data.tiers[tier]); ++domain) {
      for (const int position : data.tiers[tier][domain].switches) owners[position] = domain;
      if (tier > 0) continue;
      for (const int host : data.tiers[0][domain].hosts) data.host_domain[host] = domain;
    }
    for (int position = 0; tier > 0 && position < count_of(owners); ++position) {
      const int below = data.switch_domain.back()[position];
      if (below >= 0) owners[position] = *data.tiers[tier - 1][below].parent;
    }
    data.switch_domain.push_back(std::move(owners));
  }
}

}  // namespace gputopo
