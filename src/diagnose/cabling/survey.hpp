#pragma once

#include <map>

#include "diagnose/findings.hpp"
#include "gputopo/network.hpp"

/// The rules of the network between nodes. docs/check-network.md lists them.
namespace gputopo::diagnose {

/// What several rules need to know of a network, and how they name its parts.
struct Survey {
  explicit Survey(const Network& surveyed);

  bool is_compute(int host) const { return cabling.hosts[host].role != HostRole::service; }
  int port_count(int host) const { return static_cast<int>(network.ports_of(host).size()); }
  const std::string& switch_name(int position) const { return cabling.switches[position].name; }
  /// `mlx5_4`, however the host spells it, or else its GUID.
  std::string device_of(int port) const;
  /// `leaf1 port 7`
  std::string place(int position, int port) const;

  Blame blame_host(int host) const;
  /// It blames the port's host, if that has a name.
  Blame blame_port(int port) const;
  Blame blame_switch(int position) const;
  Blame blame_cable(const Cable& cable) const;
  Blame blame_domain(int domain) const;

  const Network& network;
  const Cabling& cabling;
  std::vector<int> kind;  ///< By host: equal for those of one role that are named alike.
  std::vector<std::vector<int>> ports_on;   ///< By switch.
  std::vector<std::vector<int>> cables_on;  ///< By switch, less those to itself.
  std::vector<int> unnamed_on;              ///< By switch: how many of its ports have no host.
  std::vector<bool> is_service_switch;      ///< It has only service hosts, and is no spine.
  int unlisted_switches = 0;                ///< With any, what is absent may only be cut off.
};

/// How many parts have each value.
template <typename Value>
using Tally = std::map<Value, int>;

template <typename Value>
int total_of(const Tally<Value>& tally) {
  int total = 0;
  for (const auto& [value, count] : tally) total += count;
  return total;
}

/// For a finding that names a host and does not hold it at fault.
Blame without_hosts(Blame blamed);

void check_cable_speeds(const Survey& survey, Findings& findings);
void check_host_rails(const Survey& survey, Findings& findings);
void check_host_ports(const Survey& survey, Findings& findings);
void check_leaf_uplinks(const Survey& survey, Findings& findings);
void check_network_changes(const Survey& now, const Survey& before, Findings& findings);

}  // namespace gputopo::diagnose
