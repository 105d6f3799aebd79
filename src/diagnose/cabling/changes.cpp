// What differs from an older file of the network. Parts are matched by GUID, and else by name.

#include <set>

#include "base/collections.hpp"
#include "base/text.hpp"
#include "diagnose/cabling/survey.hpp"

namespace gputopo::diagnose {
namespace {

constexpr const char* if_meant = "if that is meant, save the network anew for later checks";

// Pairs the parts of two files, by one key after another.
struct Pairing {
  Pairing(int before, int now) : later(before), earlier(now) {}

  // A part with no key is passed over.
  template <typename OldKey, typename NewKey>
  void pair_by(OldKey old_key, NewKey new_key) {
    std::multimap<typename decltype(new_key(0))::value_type, int> open;
    for (int part = 0; part < count_of(earlier); ++part) {
      if (earlier[part]) continue;
      if (auto key = new_key(part)) open.emplace(std::move(*key), part);
    }
    for (int part = 0; part < count_of(later); ++part) {
      if (later[part]) continue;
      const auto key = old_key(part);
      const auto found = key ? open.lower_bound(*key) : open.end();
      if (found == open.end() || found->first != *key) continue;
      later[part] = found->second;
      earlier[found->second] = part;
      open.erase(found);
    }
  }

  std::vector<std::optional<int>> later, earlier;
};

template <typename Part>
auto by_guid(const std::vector<Part>& parts) {
  return [&parts](int part) {
    return parts[part].guid != 0 ? std::optional(parts[part].guid) : std::nullopt;
  };
}

template <typename Part>
auto by_name(const std::vector<Part>& parts) {
  return [&parts](int part) { return std::optional<std::string_view>(parts[part].name); };
}

class NetworkChanges {
 public:
  NetworkChanges(const Survey& now, const Survey& before, Findings& findings)
      : now_(now),
        before_(before),
        findings_(findings),
        switches_(count_of(before.ports_on), count_of(now.ports_on)),
        hosts_(count_of(before.kind), count_of(now.kind)),
        ports_(count_of(before.cabling.ports), count_of(now.cabling.ports)) {
    switches_.pair_by(by_guid(before.cabling.switches), by_guid(now.cabling.switches));
    switches_.pair_by(by_name(before.cabling.switches), by_name(now.cabling.switches));
    hosts_.pair_by(by_name(before.cabling.hosts), by_name(now.cabling.hosts));
    hosts_.pair_by([&](int host) { return now.network.find_host(before.cabling.hosts[host].name); },
                   [](int host) { return std::optional(host); });
    pair_ports();
    for (const Tier& tier : before.network.tiers()) {
      for (const Domain& domain : tier)
        uplinks_.insert(domain.uplinks.begin(), domain.uplinks.end());
    }
  }

  void check() {
    compare_hosts();
    if (now_.cabling.physical != before_.cabling.physical) {
      rule("changed-cable", "")
          .else_unchecked("only one of the two files has cables, so only hosts are compared");
    } else {
      compare_switches();
      compare_ports();
      compare_cables();
    }
    if (changes_ == 0)
      rule("changed-host", "").else_pass(say("nothing differs from {}", before_.cabling.name));
  }

 private:
  Rule rule(std::string_view id, std::string_view many) const {
    return findings_.rule(id).for_many(many);
  }

  // Only what is worse blames a host.
  void add_change(Rule to, const Blame& blamed, const Message& change) {
    ++changes_;
    to.add(Status::warn, without_hosts(blamed), change, if_meant);
  }

  void add_loss(Rule to, const Blame& blamed, const Message& change, bool hurts_compute) {
    ++changes_;
    to.add(hurts_compute ? Status::fail : Status::warn, blamed, change,
           std::string("check its power and cables; ") + if_meant);
  }

  void add_gone(Rule to, const Blame& blamed, const Message& what, bool hurts_compute) {
    if (now_.unlisted_switches == 0) return add_loss(to, blamed, what + " is gone", hurts_compute);
    ++changes_;
    to.add(Status::unchecked, without_hosts(blamed), what + " is gone, or cut from the text");
  }

  void compare_rates(std::string_view id, const Blame& blamed, const CableRate& old,
                     const CableRate& rate, bool hurts_compute) {
    if (!old.gbps || !rate.gbps || *old.gbps == *rate.gbps) return;
    const bool slower = *rate.gbps < *old.gbps;
    const Message change = say("{} is {}: {}, and was {}", blamed.name,
                               slower ? "slower" : "faster", rate.name, old.name);
    if (slower) return add_loss(rule(id, "cables are slower"), blamed, change, hurts_compute);
    add_change(rule(id, "cables are faster"), blamed, change);
  }

  void pair_ports() {
    const auto &old = before_.cabling.ports, &ports = now_.cabling.ports;
    ports_.pair_by(by_guid(old), by_guid(ports));
    const auto key = [](std::optional<int> host, const HostPort& port, auto rest) {
      return host ? std::optional(std::tuple(*host, port.number, rest)) : std::nullopt;
    };
    const auto later_host = [&](int port) {
      return old[port].host ? hosts_.later[*old[port].host] : std::nullopt;
    };
    ports_.pair_by([&](int at) { return key(later_host(at), old[at], before_.device_of(at)); },
                   [&](int at) { return key(ports[at].host, ports[at], now_.device_of(at)); });
    // A new card may have no name yet, and then has only its place to go by.
    const auto place = [](std::optional<int> leaf, const HostPort& port) {
      return leaf && port.guid != 0 ? std::optional(std::pair(*leaf, port.leaf_port))
                                    : std::nullopt;
    };
    ports_.pair_by([&](int at) { return place(switches_.later[old[at].leaf], old[at]); },
                   [&](int at) { return place(ports[at].leaf, ports[at]); });
  }

  void compare_hosts() {
    for (int host = 0; host < count_of(hosts_.later); ++host) {
      if (!hosts_.later[host]) add_absent_host(host);
    }
    for (int host = 0; host < count_of(hosts_.earlier); ++host) {
      const auto was_there = [&](int port) { return ports_.earlier[port].has_value(); };
      if (hosts_.earlier[host]) continue;
      const Blame blamed = now_.blame_host(host);
      const bool named = std::ranges::any_of(now_.network.ports_of(host), was_there);
      add_change(rule("changed-host", "hosts are new"), blamed,
                 say("the {} {} is new", named ? "name" : "host", blamed.name));
    }
  }

  void add_absent_host(int host) {
    const Blame blamed = before_.blame_host(host);
    bool has_leaf = !before_.cabling.physical || !now_.cabling.physical;
    for (const int port : before_.network.ports_of(host)) {
      has_leaf = has_leaf || switches_.later[before_.cabling.ports[port].leaf];
      if (!ports_.later[port]) continue;
      return add_change(rule("changed-host", "hosts have lost their names"), blamed,
                        say("{} has lost its name: {} is in its place", blamed.name,
                            now_.blame_port(*ports_.later[port]).name));
    }
    add_gone(rule("changed-host", "hosts are gone"), has_leaf ? blamed : without_hosts(blamed),
             "the host " + blamed.name, before_.is_compute(host));
  }

  bool carries_compute(int cable) const {
    const Cable& each = before_.cabling.cables[cable];
    if (!before_.cabling.physical || each.a == each.b || before_.is_service_switch[each.a] ||
        before_.is_service_switch[each.b])
      return false;
    return uplinks_.contains(cable) || before_.network.level_of(each.a) == 1 ||
           before_.network.level_of(each.b) == 1;
  }

  // A switch that comes or goes stands for its cables too.
  void compare_switches() {
    for (int old = 0; old < count_of(switches_.later); ++old) {
      const Blame blamed = before_.blame_switch(old);
      const auto later = switches_.later[old];
      if (!later) {
        const bool hurts = std::ranges::any_of(before_.cables_on[old],
                                               [&](int cable) { return carries_compute(cable); });
        add_gone(rule("changed-switch", "switches are gone"), blamed, "the switch " + blamed.name,
                 hurts);
      } else if (now_.cabling.switches[*later].guid != before_.cabling.switches[old].guid) {
        add_change(rule("changed-switch", "switches are replaced"), blamed,
                   say("the switch {} has another GUID", blamed.name));
      } else if (now_.switch_name(*later) != blamed.name) {
        add_change(rule("changed-switch", "switches are renamed"), blamed,
                   say("the switch {} is now {}", blamed.name, now_.switch_name(*later)));
      }
    }
    for (int position = 0; position < count_of(switches_.earlier); ++position) {
      if (switches_.earlier[position]) continue;
      add_change(rule("changed-switch", "switches are new"), now_.blame_switch(position),
                 say("the switch {} is new", now_.switch_name(position)));
    }
  }

  void compare_ports() {
    for (int old = 0; old < count_of(ports_.later); ++old) {
      const HostPort& was = before_.cabling.ports[old];
      if (ports_.later[old]) {
        compare_port(old, *ports_.later[old]);
      } else if (switches_.later[was.leaf] &&
                 (!was.host || hosts_.later[*was.host] || is_renamed(*was.host))) {
        const Blame blamed = before_.blame_port(old);
        add_gone(rule("changed-port", "ports are gone"), blamed,
                 say("{}, which was on {},", blamed.name, place_of(before_, was)),
                 was.host && before_.is_compute(*was.host));
      }
    }
    for (int port = 0; port < count_of(ports_.earlier); ++port) {
      const HostPort& each = now_.cabling.ports[port];
      if (ports_.earlier[port] || (each.host && !hosts_.earlier[*each.host])) continue;
      const Blame blamed = now_.blame_port(port);
      add_change(rule("changed-port", "ports are new"), blamed,
                 say("{} is new, on {}", blamed.name, place_of(now_, each)));
    }
  }

  bool is_renamed(int old_host) const {
    return std::ranges::any_of(before_.network.ports_of(old_host),
                               [&](int port) { return ports_.later[port].has_value(); });
  }

  static std::string place_of(const Survey& survey, const HostPort& port) {
    return survey.place(port.leaf, port.leaf_port);
  }

  void compare_port(int old, int port) {
    const HostPort &was = before_.cabling.ports[old], &each = now_.cabling.ports[port];
    const bool moved = switches_.later[was.leaf] != each.leaf ||
                       (now_.cabling.physical && was.leaf_port != each.leaf_port);
    if (!moved && was.guid == each.guid && was.rate.gbps == each.rate.gbps) return;
    const Blame blamed = each.host ? now_.blame_port(port) : before_.blame_port(old);
    compare_rates("changed-port", blamed, was.rate, each.rate,
                  was.host && before_.is_compute(*was.host));
    if (moved) {
      add_change(rule("changed-port", "ports have moved"), blamed,
                 say("{} has moved from {} to {}", blamed.name, place_of(before_, was),
                     place_of(now_, each)));
    }
    if (was.guid != each.guid) {
      add_change(rule("changed-port", "cards are replaced"), blamed,
                 say("{} has another GUID", blamed.name));
    }
  }

  // By both ends, then by both switches, and then by either end.
  Pairing pair_cables() const {
    using End = std::pair<int, int>;
    using Ends = std::pair<End, End>;
    const auto ends = [](int a, int b, const Cable& cable) {
      const End one{a, cable.a_port}, other{b, cable.b_port};
      return Ends{std::min(one, other), std::max(one, other)};
    };
    Pairing cables(count_of(before_.cabling.cables), count_of(now_.cabling.cables));
    const auto pair_by = [&](auto old_key, auto new_key) {
      cables.pair_by(
          [&](int at) {
            const Cable& cable = before_.cabling.cables[at];
            const auto a = switches_.later[cable.a], b = switches_.later[cable.b];
            return a && b ? std::optional(old_key(ends(*a, *b, cable))) : std::nullopt;
          },
          [&](int at) {
            const Cable& cable = now_.cabling.cables[at];
            return std::optional(new_key(ends(cable.a, cable.b, cable)));
          });
    };
    using Key = Ends (*)(const Ends&);
    const Key whole = [](const Ends& both) { return both; };
    const Key switches = [](const Ends& both) {
      return Ends{{both.first.first, both.second.first}, {}};
    };
    const Key first = [](const Ends& both) { return Ends{both.first, {}}; };
    const Key second = [](const Ends& both) { return Ends{both.second, {}}; };
    for (const Key key : {whole, switches}) pair_by(key, key);
    for (const Key old_key : {first, second}) {
      for (const Key new_key : {first, second}) pair_by(old_key, new_key);
    }
    return cables;
  }

  void compare_cables() {
    const Pairing cables = pair_cables();
    for (int old = 0; old < count_of(cables.later); ++old) {
      const Cable& was = before_.cabling.cables[old];
      if (cables.later[old]) {
        compare_cable(old, now_.cabling.cables[*cables.later[old]]);
      } else if (switches_.later[was.a] && switches_.later[was.b]) {
        const Blame blamed = before_.blame_cable(was);
        add_gone(rule("changed-cable", "cables are gone"), blamed, "the cable from " + blamed.name,
                 carries_compute(old));
      }
    }
    for (int cable = 0; cable < count_of(cables.earlier); ++cable) {
      const Cable& each = now_.cabling.cables[cable];
      if (cables.earlier[cable] || !switches_.earlier[each.a] || !switches_.earlier[each.b])
        continue;
      const Blame blamed = now_.blame_cable(each);
      add_change(rule("changed-cable", "cables are new"), blamed,
                 say("the cable from {} is new", blamed.name));
    }
  }

  void compare_cable(int old, const Cable& cable) {
    const Cable& was = before_.cabling.cables[old];
    const auto keeps = [&](int position, int port) {
      const std::pair end(switches_.later[position].value_or(-1), port);
      return end == std::pair(cable.a, cable.a_port) || end == std::pair(cable.b, cable.b_port);
    };
    const bool moved = !keeps(was.a, was.a_port) || !keeps(was.b, was.b_port);
    if (!moved && was.rate.gbps == cable.rate.gbps) return;
    const Blame blamed = before_.blame_cable(was);
    compare_rates("changed-cable", blamed, was.rate, cable.rate, carries_compute(old));
    if (!moved) return;
    add_change(rule("changed-cable", "cables have moved"), blamed,
               say("the cable from {} has moved, and goes from {}", blamed.name,
                   now_.blame_cable(cable).name));
  }

  const Survey &now_, &before_;
  Findings& findings_;
  Pairing switches_, hosts_, ports_;
  std::set<int> uplinks_;  // of the older file
  int changes_ = 0;
};

}  // namespace

void check_network_changes(const Survey& now, const Survey& before, Findings& findings) {
  NetworkChanges(now, before, findings).check();
}

}  // namespace gputopo::diagnose
