// Tells compute hosts from those for management and storage, and finds the rails that they are on.

#include <set>

#include "base/collections.hpp"
#include "base/text.hpp"
#include "model/network/host_names.hpp"
#include "model/network/network_data.hpp"
#include "model/network/votes.hpp"

namespace gputopo {
namespace {

using Words = std::vector<std::string_view>;

// Empty if the name has none of them as a word of its own.
std::string_view word_of(std::string_view name, const Words& words) {
  const std::string plain = short_host_name(name);
  for (const std::string_view word : split_words(plain, "0123456789-_")) {
    if (const auto found = std::ranges::find(words, word); found != words.end()) return *found;
  }
  return {};
}

std::string_view service_word(std::string_view name) {
  static const Words words = split_words(
      "admin beegfs ceph ddn dtn frontend gluster gpfs head headnode io login lustre management "
      "master mds mgmt mgs nas nfs nsd oss stor storage ufm vast weka");
  return word_of(name, words);
}

bool is_named_for_gpus(std::string_view name) {
  static const Words marks = split_words("gpu dgx hgx v100 a100 h100 h200 b200 b300 mi250 mi300");
  const std::string plain = short_host_name(name);
  return std::ranges::any_of(marks, [&](std::string_view mark) { return contains(plain, mark); });
}

bool is_named_for_compute(std::string_view name) {
  static const Words words = split_words("cn compute cpu nid node worker");
  return is_named_for_gpus(name) || !word_of(name, words).empty();
}

// A word that most hosts have names the site, unless other hosts are named for computing.
void mark_by_names(std::vector<NetworkHost>& hosts) {
  std::map<std::string_view, std::vector<NetworkHost*>> by_word;
  for (NetworkHost& host : hosts) by_word[service_word(host.name)].push_back(&host);
  const bool others_compute =
      std::ranges::any_of(by_word[""], is_named_for_compute, &NetworkHost::name);
  by_word.erase("");
  for (const auto& [word, named] : by_word) {
    if (2 * named.size() > hosts.size() && !others_compute) continue;
    for (NetworkHost* host : named) host->role = HostRole::service;
  }
}

// Storage may have more ports in all than the hosts that it serves, so a telling name counts more.
std::optional<int> usual_port_count(const Network::Data& data) {
  std::map<int, int> votes;
  for (int host = 0; host < count_of(data.host_ports); ++host) {
    const int ports = count_of(data.host_ports[host]);
    if (!data.shapes_tiers(host) || ports == 0) continue;
    votes[ports] += ports * (is_named_for_compute(data.cabling.hosts[host].name) ? 4 : 1);
  }
  return votes.empty() ? std::nullopt : std::optional(winner_of(votes));
}

// A host with half the usual ports or fewer may have lost the rest, if it is named like the others.
void mark_by_ports(Network::Data& data) {
  std::vector<NetworkHost>& hosts = data.cabling.hosts;
  data.usual_ports = usual_port_count(data);
  std::set<std::string> families;
  for (int host = 0; host < count_of(hosts); ++host) {
    if (2 * count_of(data.host_ports[host]) > data.usual_ports ||
        is_named_for_gpus(hosts[host].name))
      families.insert(host_family(hosts[host].name));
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
  if (!data.cabling.roles_known) mark_by_names(data.cabling.hosts);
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
