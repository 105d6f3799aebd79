#include "plan/pairs/pair_site.hpp"

#include "base/collections.hpp"
#include "base/hostlist.hpp"
#include "base/message.hpp"
#include "model/network/host_names.hpp"

namespace gputopo {
namespace {

// By rail, and then by place among the host's ports on that rail.
std::map<std::pair<int, int>, std::string> devices_by_rail(const Network& network, int host) {
  std::map<std::pair<int, int>, std::string> devices;
  std::map<int, int> on_rail;
  for (const int position : network.ports_of(host)) {
    const HostPort& port = network.cabling().ports[position];
    const std::optional<int> rail = network.rail_of(port.leaf);
    if (rail && !port.device.empty()) devices[{*rail, on_rail[*rail]++}] = port_name(port);
  }
  return devices;
}

}  // namespace

PairSite::PairSite(std::vector<std::string> hosts, const std::optional<Network>& network)
    : hosts_(std::move(hosts)), network_(network ? &*network : nullptr) {
  for (const std::string& name : hosts_) {
    const std::optional<int> found = network_ ? network_->find_host(name) : std::nullopt;
    in_network_.push_back(found && network_->domain_of(*found) ? found : std::nullopt);
  }
}

int PairSite::tiers() const { return network_ ? count_of(network_->tiers()) : 0; }

int PairSite::domain(int host, int tier) const {
  const std::optional<int> found = in_network_[host];
  return found && tier < tiers() ? network_->domain_of(*found, tier).value_or(-1) : -1;
}

bool PairSite::joins(int host, int other) const {
  const std::optional<int> one = in_network_[host], two = in_network_[other];
  return !one || !two || network_->joins(*one, *two);
}

std::vector<std::vector<int>> PairSite::islands() const {
  std::map<int, std::vector<int>, std::greater<>> widest;  // those of unknown place last
  for (int host = 0; host < size(); ++host)
    widest[domain(host, std::max(0, tiers() - 1))].push_back(host);
  std::vector<std::vector<int>> found;
  for (const auto& each : widest) {
    const auto joined = std::ranges::find_if(
        found, [&](const auto& island) { return joins(island.front(), each.second.front()); });
    append(joined == found.end() ? found.emplace_back() : *joined, each.second);
  }
  for (std::vector<int>& island : found) std::ranges::sort(island);
  return found;
}

HostPair PairSite::pair_of(int from, int to) const {
  HostPair pair{hosts_[from], hosts_[to]};
  const std::optional<int> one = in_network_[from], two = in_network_[to];
  if (!one || !two) return pair;
  const auto theirs = devices_by_rail(*network_, *two);
  for (const auto& [rail, device] : devices_by_rail(*network_, *one)) {
    if (theirs.contains(rail)) pair.devices.emplace_back(device, theirs.at(rail));
  }
  return pair;
}

Messages PairSite::warnings() const {
  std::vector<std::string> unplaced;
  for (int host = 0; network_ && host < size(); ++host) {
    if (!in_network_[host]) unplaced.push_back(hosts_[host]);
  }
  if (unplaced.empty()) return {};
  return {say("the network has no place for {}; they are paired as one more domain",
              some_names(unplaced))};
}

}  // namespace gputopo
