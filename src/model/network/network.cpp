#include "gputopo/network.hpp"

#include <fmt/format.h>

#include <array>

#include "base/allowance.hpp"
#include "base/collections.hpp"
#include "base/hostlist.hpp"
#include "base/text.hpp"
#include "model/network/host_names.hpp"
#include "model/network/network_data.hpp"

namespace gputopo {
namespace {

std::optional<int> unless_none(int position) {
  return position < 0 ? std::nullopt : std::optional(position);
}

void check_cabling(const Cabling& cabling) {
  check_limit(count_of(cabling.hosts), limits::network_hosts, "hosts in a network");
  check_limit(count_of(cabling.switches), limits::network_hosts, "switches in a network");
  if (cabling.physical ? cabling.ports.empty() : cabling.hosts.empty()) {
    throw InputError(cabling.physical ? "the fabric is empty: no cable joins a host to a switch; "
                                        "run ibnetdiscover from a port whose link is up"
                                      : "the network is empty: it lists no host");
  }
  const auto require = [](int position, int count, std::string_view kind) {
    if (position >= 0 && position < count) return;
    throw InputError(
        fmt::format("a cable names {} {}, and the network has {}", kind, position, count));
  };
  for (const HostPort& port : cabling.ports) {
    if (port.host) require(*port.host, count_of(cabling.hosts), "host");
    require(port.leaf, count_of(cabling.switches), "switch");
  }
  for (const Cable& cable : cabling.cables) {
    for (const int end : {cable.a, cable.b}) require(end, count_of(cabling.switches), "switch");
  }
}

void index_hosts(Network::Data& data) {
  const Cabling& cabling = data.cabling;
  data.host_ports.resize(cabling.hosts.size());
  for (int port = 0; port < count_of(cabling.ports); ++port) {
    if (const auto host = cabling.ports[port].host) data.host_ports[*host].push_back(port);
  }
  for (int host = 0; host < count_of(cabling.hosts); ++host) {
    const std::string& name = cabling.hosts[host].name;
    check_host_name(name);
    if (!data.by_name.emplace(name, host).second)
      throw InputError("the host " + in_quotes(name) + " is listed twice");
    const auto [entry, is_new] = data.by_short_name.emplace(short_host_name(name), host);
    if (!is_new) entry->second = -1;
    std::ranges::stable_sort(data.host_ports[host], [&](int a, int b) {
      const HostPort &one = cabling.ports[a], &other = cabling.ports[b];
      if (one.device == other.device) return one.number < other.number;
      return natural_less(plain_device_name(one.device), plain_device_name(other.device));
    });
    data.in_name_order.push_back(host);
  }
  std::ranges::stable_sort(data.in_name_order, natural_less,
                           [&](int host) -> std::string_view { return cabling.hosts[host].name; });
}

void index_switches(Network::Data& data) {
  const Cabling& cabling = data.cabling;
  data.switch_cables.resize(cabling.switches.size());
  for (int cable = 0; cable < count_of(cabling.cables); ++cable) {
    if (cabling.cables[cable].a == cabling.cables[cable].b) continue;
    data.switch_cables[cabling.cables[cable].a].push_back(cable);
    data.switch_cables[cabling.cables[cable].b].push_back(cable);
  }
  data.island.assign(cabling.switches.size(), -1);
  for (int first = 0; first < count_of(data.island); ++first) {
    for (std::vector<int> open{first}; !open.empty();) {
      const int position = open.back();
      open.pop_back();
      if (data.island[position] >= 0) continue;
      data.island[position] = first;
      for (const int cable : data.switch_cables[position])
        open.push_back(data.far_end(cable, position));
    }
  }
}

}  // namespace

std::string_view name_of(HostRole role) {
  return std::array{"compute", "service", "cordoned"}.at(static_cast<int>(role));
}

int Cabling::unnamed_ports() const {
  return static_cast<int>(
      std::ranges::count_if(ports, [](const HostPort& port) { return !port.host; }));
}

Network::Network(Cabling cabling) {
  check_cabling(cabling);
  const auto data = std::make_shared<Data>();
  data->cabling = std::move(cabling);
  for (const auto step : {index_hosts, index_switches, find_roles, find_levels, find_tiers,
                          arrange_tiers, find_uplinks, find_rails})
    step(*data);
  data_ = data;
}

const Cabling& Network::cabling() const { return data_->cabling; }

std::span<const Tier> Network::tiers() const {
  return std::span(data_->tiers).first(data_->has_tiers ? data_->tiers.size() : 0);
}

const Tier& Network::narrowest() const { return data_->tiers.front(); }

std::optional<int> Network::find_host(std::string_view name) const {
  if (const auto exact = data_->by_name.find(name); exact != data_->by_name.end())
    return exact->second;
  const auto alike = data_->by_short_name.find(short_host_name(name));
  return alike == data_->by_short_name.end() ? std::nullopt : unless_none(alike->second);
}

std::optional<int> Network::domain_of(int host, int tier) const {
  std::optional<int> domain = unless_none(data_->host_domain.at(host));
  for (int below = 0; domain && below < tier; ++below) domain = data_->tiers[below][*domain].parent;
  return domain;
}

std::optional<int> Network::domain_of_switch(int position, int tier) const {
  return unless_none(data_->switch_domain.at(tier).at(position));
}

int Network::level_of(int position) const { return data_->level.at(position); }

bool Network::joins(int host, int other) const {
  const auto island_of = [&](int port) { return data_->island[data_->cabling.ports[port].leaf]; };
  const auto ours = ports_of(host), theirs = ports_of(other);
  return data_->cabling.open_top || ours.empty() || theirs.empty() ||
         std::ranges::find_first_of(ours, theirs, {}, island_of, island_of) != ours.end();
}

std::span<const int> Network::ports_of(int host) const { return data_->host_ports.at(host); }

std::optional<int> Network::usual_ports() const { return data_->usual_ports; }

std::optional<int> Network::slot_of(int port) const { return unless_none(data_->slot.at(port)); }

std::optional<int> Network::rails() const { return data_->rails; }

std::optional<int> Network::rail_of(int leaf) const { return unless_none(data_->rail.at(leaf)); }

}  // namespace gputopo
