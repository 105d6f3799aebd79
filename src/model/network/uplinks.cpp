// What enters each domain from below, and what can leave it.

#include "base/collections.hpp"
#include "model/network/network_data.hpp"

namespace gputopo {
namespace {

// One unknown rate leaves the sum unknown.
void add_rate(std::optional<double>& sum, std::optional<double> rate) {
  sum = sum && rate ? std::optional(*sum + *rate) : std::nullopt;
}

// By switch: the one domain that all its cables lead to, or else -1. A leaf for storage, or one
// whose hosts are off, takes that domain's traffic nowhere.
std::vector<int> dead_ends(const Network::Data& data, const std::vector<int>& owners) {
  std::vector<int> only(owners.size(), -1);
  for (int position = 0; position < count_of(owners); ++position) {
    const auto& cables = data.switch_cables[position];
    const auto leads_to = [&](int cable) { return owners[data.far_end(cable, position)]; };
    if (owners[position] >= 0 || cables.empty()) continue;
    if (std::ranges::count(cables, leads_to(cables.front()), leads_to) == std::ssize(cables))
      only[position] = leads_to(cables.front());
  }
  return only;
}

void add_uplinks(const Network::Data& data, const std::vector<int>& owners, Tier& tier) {
  const std::vector<int> only = dead_ends(data, owners);
  for (int position = 0; position < count_of(owners); ++position) {
    const int domain = owners[position];
    for (const int cable : data.switch_cables[position]) {
      const int other = data.far_end(cable, position);
      if (domain < 0 || owners[other] == domain || only[other] == domain) continue;
      tier[domain].uplinks.push_back(cable);
      add_rate(tier[domain].above, data.cabling.cables[cable].rate.gbps);
    }
  }
}

}  // namespace

void find_uplinks(Network::Data& data) {
  if (!data.cabling.physical) return;
  for (Tier& tier : data.tiers) {
    for (Domain& domain : tier) domain.below = domain.above = 0;
  }
  for (const HostPort& port : data.cabling.ports) {
    const int domain = data.switch_domain[0][port.leaf];
    if (domain >= 0) add_rate(data.tiers[0][domain].below, port.rate.gbps);
  }
  for (int tier = 0; tier < count_of(data.tiers); ++tier) {
    add_uplinks(data, data.switch_domain[tier], data.tiers[tier]);
    for (const Domain& domain : data.tiers[tier]) {
      if (domain.parent) add_rate(data.tiers[tier + 1][*domain.parent].below, domain.above);
    }
  }
}

std::optional<double> Domain::oversubscription() const {
  if (!below || above.value_or(0) <= 0) return std::nullopt;
  return *below / *above;
}

}  // namespace gputopo
