#include "diagnose/cabling/survey.hpp"

#include <fmt/format.h>

#include "base/collections.hpp"
#include "base/text.hpp"
#include "model/network/host_names.hpp"

namespace gputopo::diagnose {

Survey::Survey(const Network& surveyed)
    : network(surveyed),
      cabling(surveyed.cabling()),
      ports_on(cabling.switches.size()),
      cables_on(cabling.switches.size()),
      unnamed_on(cabling.switches.size()) {
  std::map<std::pair<std::string, bool>, int> kinds;
  for (int host = 0; host < count_of(cabling.hosts); ++host) {
    const std::pair key(host_family(cabling.hosts[host].name), is_compute(host));
    kind.push_back(kinds.try_emplace(key, count_of(kinds)).first->second);
  }
  for (int port = 0; port < count_of(cabling.ports); ++port) {
    ports_on[cabling.ports[port].leaf].push_back(port);
    if (!cabling.ports[port].host) ++unnamed_on[cabling.ports[port].leaf];
  }
  for (int cable = 0; cable < count_of(cabling.cables); ++cable) {
    const Cable& each = cabling.cables[cable];
    if (each.a == each.b) continue;
    for (const int end : {each.a, each.b}) cables_on[end].push_back(cable);
  }
  const auto serves = [&](int port) {
    return cabling.ports[port].host && !is_compute(*cabling.ports[port].host);
  };
  const auto meets_leaf = [&](int cable) {
    return network.level_of(cabling.cables[cable].a) == 1 ||
           network.level_of(cabling.cables[cable].b) == 1;
  };
  for (int position = 0; position < count_of(ports_on); ++position) {
    is_service_switch.push_back(std::ranges::any_of(ports_on[position], serves) &&
                                std::ranges::none_of(cables_on[position], meets_leaf));
    if (!cabling.switches[position].listed) ++unlisted_switches;
  }
}

std::string Survey::device_of(int port) const {
  const HostPort& each = cabling.ports[port];
  if (!cabling.physical) return "";
  if (each.device.empty() || !each.host) return fmt::format("0x{:016x}", each.guid);
  return plain_device_name(each.device) + (each.number > 1 ? fmt::format("/{}", each.number) : "");
}

std::string Survey::place(int position, int port) const {
  return switch_name(position) + (cabling.physical ? fmt::format(" port {}", port) : "");
}

Blame Survey::blame_host(int host) const {
  const std::string& name = cabling.hosts[host].name;
  return {.key = as_key(name), .name = name, .hosts = {name}};
}

Blame Survey::blame_port(int port) const {
  const std::string device = device_of(port);
  if (!cabling.ports[port].host) return {device, "the unnamed port " + device};
  Blame blamed = blame_host(*cabling.ports[port].host);
  if (device.empty()) return blamed;
  blamed.key += ":" + as_key(device);
  // `HCA-1` is mlx5_0 only on a Mellanox card, so people get the source's own word.
  const HostPort& each = cabling.ports[port];
  blamed.name +=
      " " + (each.device.empty()
                 ? device
                 : each.device + (each.number > 1 ? fmt::format("/{}", each.number) : ""));
  return blamed;
}

Blame Survey::blame_switch(int position) const {
  return {as_key(switch_name(position)), switch_name(position)};
}

// By its lower end, whichever the source gives first.
Blame Survey::blame_cable(const Cable& cable) const {
  const auto end = [&](int position, int port) {
    return std::tuple(network.level_of(position), switch_name(position), port, position);
  };
  const auto one = end(cable.a, cable.a_port), other = end(cable.b, cable.b_port);
  const auto& [level, name, port, position] = std::min(one, other);
  const auto& far = std::max(one, other);
  return {fmt::format("{}:{}", as_key(name), port),
          place(position, port) + " to " + place(std::get<3>(far), std::get<2>(far))};
}

Blame Survey::blame_domain(int domain) const {
  const std::string& name = network.narrowest()[domain].name;
  return {as_key(name), "the domain " + name};
}

Blame without_hosts(Blame blamed) {
  blamed.hosts.clear();
  return blamed;
}

}  // namespace gputopo::diagnose
