// Tells compute hosts from those for management and storage, and finds the rails that they are on.

#include <array>
#include <set>

#include "base/collections.hpp"
#include "base/text.hpp"
#include "model/network/host_names.hpp"
#include "model/network/network_data.hpp"
#include "model/network/votes.hpp"

namespace gputopo {
namespace {

bool is_named_for_service(std::string_view name) {
  constexpr std::array<std::string_view, 22> words{
      "admin", "beegfs", "ddn",     "frontend", "gluster", "gpfs",      "head", "headnode",
      "login", "lustre", "master",  "mds",      "mgmt",    "mgs",       "nfs",  "nsd",
      "oss",   "stor",   "storage", "ufm",      "weka",    "management"};
  const std::string plain = short_host_name(name);
  return std::ranges::any_of(split_words(plain, "0123456789-_"),
                             [&](std::string_view word) { return has(words, word); });
}

// Where most hosts have such a word, it names the site and not a role.
void mark_by_names(std::vector<NetworkHost>& hosts) {
  std::vector<NetworkHost*> named;
  for (NetworkHost& host : hosts) {
    if (is_named_for_service(host.name)) named.push_back(&host);
  }
  if (2 * named.size() >= hosts.size()) return;
  for (NetworkHost* host : named) host->role = HostRole::service;
}

// A host with half the usual ports or fewer may have lost the rest, if it is named like the others.
void mark_by_ports(Network::Data& data) {
  std::vector<NetworkHost>& hosts = data.cabling.hosts;
  const auto ports = [&](int host) { return count_of(data.host_ports[host]); };
  std::map<int, int> ports_by_count;
  for (int host = 0; host < count_of(hosts); ++host) {
    if (data.shapes_tiers(host) && ports(host) > 0) ports_by_count[ports(host)] += ports(host);
  }
  if (ports_by_count.empty()) return;
  const int usual = data.usual_ports.emplace(winner_of(ports_by_count));
  std::set<std::string> families;
  for (int host = 0; host < count_of(hosts); ++host) {
    if (2 * ports(host) > usual) families.insert(host_family(hosts[host].name));
  }
  for (NetworkHost& host : hosts) {
    if (!families.contains(host_family(host.name))) host.role = HostRole::service;
  }
}

// A host with all its ports has them in order. One that lacks some has their names to go by.
void find_slots(Network::Data& data) {
  const auto& ports = data.cabling.ports;
  const auto name_of_port = [&](int port) {
    return std::pair(plain_device_name(ports[port].device), ports[port].number);
  };
  std::map<std::pair<std::string, int>, std::map<int, int>> slots_by_name;
  for (const bool complete : {true, false}) {
    for (int host = 0; host < count_of(data.host_ports); ++host) {
      const std::vector<int>& own = data.host_ports[host];
      std::set<std::pair<std::string, int>> names;
      for (const int port : own) names.insert(name_of_port(port));
      if (!data.shapes_tiers(host) || names.size() < own.size() ||
          (count_of(own) == data.usual_ports) != complete)
        continue;
      for (int place = 0; place < count_of(own); ++place) {
        auto& votes = slots_by_name[name_of_port(own[place])];
        if (complete) ++votes[place];
        if (!votes.empty()) data.slot[own[place]] = complete ? place : winner_of(votes);
      }
    }
  }
}

}  // namespace

void find_roles(Network::Data& data) {
  mark_by_names(data.cabling.hosts);
  if (data.cabling.physical) mark_by_ports(data);
}

// The wiring gives the number of rails. Only names tell which leaves of two domains are on one.
void find_rails(Network::Data& data) {
  data.slot.assign(data.cabling.ports.size(), -1);
  data.rail.assign(data.cabling.switches.size(), -1);
  if (!data.usual_ports) return;
  find_slots(data);
  std::map<int, int> hosts_by_leaves;
  std::map<std::pair<int, int>, std::map<int, int>> leaves_by_slot;  // of each domain
  for (int host = 0; host < count_of(data.host_ports); ++host) {
    if (!data.shapes_tiers(host)) continue;
    std::set<int> leaves;
    for (const int port : data.host_ports[host]) {
      const int leaf = *leaves.insert(data.cabling.ports[port].leaf).first;
      if (data.slot[port] >= 0) ++leaves_by_slot[{data.host_domain[host], data.slot[port]}][leaf];
    }
    if (count_of(data.host_ports[host]) == data.usual_ports) ++hosts_by_leaves[count_of(leaves)];
  }
  const int rails = data.rails.emplace(winner_of(hosts_by_leaves));
  std::map<int, int> seen;  // leaves of each domain
  for (const auto& [place, leaves] : leaves_by_slot) {
    int& rail = data.rail[winner_of(leaves)];
    if (rail < 0) rail = rails == data.usual_ports ? place.second : seen[place.first]++ % rails;
  }
}

}  // namespace gputopo
