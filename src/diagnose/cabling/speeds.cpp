// Cables that are slower than their like.

#include "base/collections.hpp"
#include "base/hostlist.hpp"
#include "base/text.hpp"
#include "diagnose/cabling/survey.hpp"
#include "model/failing_share.hpp"
#include "model/network/votes.hpp"

namespace gputopo::diagnose {
namespace {

constexpr const char* reseat_cable =
    "reseat or replace the cable, and read its ports' error counters";

// In GB/s, and by name.
using NamedRate = std::pair<double, std::string_view>;

NamedRate rate_of(const CableRate& rate) { return {rate.gbps.value_or(0), rate.name}; }

// No card is made for one lane.
bool has_one_lane(const CableRate& rate) { return rate.name.starts_with("1x"); }

Message slower_than(const CableRate& rate, const NamedRate& usual, std::string_view like) {
  return say("runs at {} ({} GB/s), where {} run at {} ({} GB/s)", rate.name,
             figure(rate.gbps.value_or(0)), like, usual.second, figure(usual.first));
}

struct LikePorts {
  NamedRate usual;
  bool sure = false;  ///< Else the port may be of another kind than those.
  std::string_view words;
};

class HostCables {
 public:
  HostCables(const Survey& survey, Rule rule)
      : survey_(survey), ports_(survey.cabling.ports), rule_(rule.for_many("ports are slow")) {
    for (int port = 0; port < count_of(ports_); ++port) {
      const HostPort& each = ports_[port];
      if (!each.rate.gbps) continue;
      ++by_leaf_[each.leaf][rate_of(each.rate)];
      if (!each.host) continue;
      ++by_kind_[{survey.kind[*each.host], use_of(port)}][rate_of(each.rate)];
      if (survey.is_compute(*each.host)) ++of_compute_[use_of(port)][rate_of(each.rate)];
    }
    for (int port = 0; port < count_of(ports_); ++port) likes_.push_back(like_of(port));
  }

  // Gives the ports that could not be judged.
  std::vector<std::string> check() const {
    const std::vector<bool> older = find_older_hosts();
    std::vector<std::string> unjudged;
    for (int port = 0; port < count_of(ports_); ++port) {
      const HostPort& each = ports_[port];
      if (!likes_[port]) unjudged.push_back(survey_.blame_port(port).name);
      if (!is_slow(port) || (each.host && older[*each.host])) continue;
      const LikePorts& like = *likes_[port];
      const bool fails = like.sure && *each.rate.gbps <= failing_share * like.usual.first;
      const Blame blamed = survey_.blame_port(port);
      rule_.add(fails ? Status::fail : Status::warn, like.sure ? blamed : without_hosts(blamed),
                say("{}, on {}, {}", blamed.name, survey_.place(each.leaf, each.leaf_port),
                    slower_than(each.rate, like.usual, like.words)),
                like.sure ? reseat_cable : "unless its card is an older one, reseat the cable");
    }
    return unjudged;
  }

 private:
  // A host's ports may differ by design, as those for storage do.
  std::string use_of(int port) const {
    const auto slot = survey_.network.slot_of(port);
    if (slot) return std::to_string(*slot);
    return ports_[port].device.empty() ? "" : survey_.device_of(port);
  }

  static bool is_agreed(const Tally<NamedRate>& rates, const NamedRate& rate) {
    const auto found = rates.find(rate);
    return found != rates.end() && found->second >= 2 && 2 * found->second >= total_of(rates);
  }

  std::optional<LikePorts> like_of(int port) const {
    const HostPort& each = ports_[port];
    if (!each.rate.gbps) return std::nullopt;
    const auto like_among = [&](const Tally<NamedRate>& rates, bool sure, std::string_view words) {
      const LikePorts like{winner_of(rates), sure || has_one_lane(each.rate), words};
      return total_of(rates) > 1 ? std::optional(like) : std::nullopt;
    };
    if (!each.host) return like_among(by_leaf_.at(each.leaf), false, "most on that switch");
    const Tally<NamedRate>& kin = by_kind_.at({survey_.kind[*each.host], use_of(port)});
    if (!survey_.is_compute(*each.host))
      return like_among(kin, is_agreed(kin, winner_of(kin)), "its like");
    const Tally<NamedRate>& all = of_compute_.at(use_of(port));
    if (total_of(kin) > 1)
      return like_among(kin, is_agreed(kin, winner_of(kin)) || is_agreed(all, winner_of(kin)),
                        "its like");
    // Its name is like no other, but its other ports may show that it is of the usual kind.
    const bool as_fast = std::ranges::any_of(survey_.network.ports_of(*each.host), [&](int other) {
      return rate_of(ports_[other].rate) == winner_of(all);
    });
    return like_among(all, as_fast && is_agreed(all, winner_of(all)), "most compute hosts");
  }

  bool is_slow(int port) const {
    return likes_[port] && *ports_[port].rate.gbps < likes_[port]->usual.first;
  }

  // Cables do not fail a domain at a time: such hosts are older, or their switches hold them back.
  std::vector<bool> find_older_hosts() const {
    std::vector<bool> older(survey_.kind.size());
    const auto is_older_port = [&](int port) {
      return is_slow(port) && !has_one_lane(ports_[port].rate);
    };
    for (int domain = 0; domain < count_of(survey_.network.narrowest()); ++domain) {
      Tally<int> all;
      std::map<int, std::vector<int>> slow;
      for (const int host : survey_.network.narrowest()[domain].hosts) {
        ++all[survey_.kind[host]];
        if (survey_.is_compute(host) &&
            std::ranges::all_of(survey_.network.ports_of(host), is_older_port))
          slow[survey_.kind[host]].push_back(host);
      }
      for (const auto& [kind, hosts] : slow) {
        if (count_of(hosts) < 2 || 4 * count_of(hosts) < 3 * all[kind]) continue;
        for (const int host : hosts) older[host] = true;
        add_older(domain, hosts);
      }
    }
    return older;
  }

  void add_older(int domain, const std::vector<int>& hosts) const {
    const int port = survey_.network.ports_of(hosts.front()).front();
    const Blame blamed = survey_.blame_domain(domain);
    rule_.for_many("domains are slow throughout")
        .add(Status::warn, blamed,
             say("{} of {} are slow on every port: {} {}", counted(count_of(hosts), "host"),
                 blamed.name, survey_.blame_port(port).name,
                 slower_than(ports_[port].rate, likes_[port]->usual, "hosts named like it")),
             "unless they are older hosts, check the speeds that their switches allow");
  }

  const Survey& survey_;
  const std::vector<HostPort>& ports_;
  Rule rule_;
  std::map<std::pair<int, std::string>, Tally<NamedRate>> by_kind_;
  std::map<std::string, Tally<NamedRate>> of_compute_;
  std::map<int, Tally<NamedRate>> by_leaf_;
  std::vector<std::optional<LikePorts>> likes_;  // by port
};

std::vector<double> fastest_by_switch(const Cabling& cabling) {
  std::vector<double> fastest(cabling.switches.size());
  const auto note = [&](int position, const CableRate& rate) {
    fastest[position] = std::max(fastest[position], rate.gbps.value_or(0));
  };
  for (const HostPort& port : cabling.ports) note(port.leaf, port.rate);
  for (const Cable& cable : cabling.cables) {
    for (const int end : {cable.a, cable.b}) note(end, cable.rate);
  }
  return fastest;
}

// They only warn, since traffic has other ways. Gives the cables that could not be judged.
std::vector<std::string> check_switch_cables(const Survey& survey, Rule rule) {
  const auto role_of = [&](const Cable& cable) {
    const auto level = [&](int end) {
      return survey.is_service_switch[end] ? -1 : survey.network.level_of(end);
    };
    const int a = level(cable.a), b = level(cable.b);
    return std::pair(std::min(a, b), std::max(a, b));
  };
  std::map<std::pair<int, int>, Tally<NamedRate>> by_role;
  for (const Cable& cable : survey.cabling.cables) {
    if (cable.rate.gbps && cable.a != cable.b) ++by_role[role_of(cable)][rate_of(cable.rate)];
  }
  const std::vector<double> fastest = fastest_by_switch(survey.cabling);
  std::vector<std::string> unjudged;
  for (const Cable& cable : survey.cabling.cables) {
    if (cable.a == cable.b) continue;
    const Tally<NamedRate>& rates = by_role[role_of(cable)];
    const bool has_like = cable.rate.gbps && total_of(rates) > 1;
    if (has_like && *cable.rate.gbps >= winner_of(rates).first) continue;
    const Blame blamed = survey.blame_cable(cable);
    // A switch on which nothing is faster may be an older one.
    if (!has_like || (*cable.rate.gbps >= std::min(fastest[cable.a], fastest[cable.b]) &&
                      !has_one_lane(cable.rate))) {
      unjudged.push_back(blamed.name);
      continue;
    }
    rule.add(Status::warn, blamed,
             say("the cable from {} {}", blamed.name,
                 slower_than(cable.rate, winner_of(rates), "its like")),
             reseat_cable);
  }
  return unjudged;
}

void close_speed_rule(Rule rule, int cables, std::vector<std::string> unjudged) {
  const int judged = cables - count_of(unjudged);
  if (judged > 0)
    rule.else_pass(say("none of {} is slower than its like", counted(judged, "cable")));
  if (unjudged.empty()) return;
  std::ranges::sort(unjudged, natural_less);
  rule.add(Status::unchecked, {"unmatched"},
           say("there is no rate, or no like to compare with, for {}: {}",
               counted(count_of(unjudged), "cable"), some_names(unjudged)),
           say("give {} an older file of the network", Option::expect));
}

}  // namespace

void check_cable_speeds(const Survey& survey, Findings& findings) {
  const Rule of_hosts = findings.rule("port-speed");
  close_speed_rule(of_hosts, count_of(survey.cabling.ports), HostCables(survey, of_hosts).check());
  const Rule between = findings.rule("cable-speed").for_many("cables between switches are slow");
  const auto loops = std::ranges::count_if(survey.cabling.cables,
                                           [](const Cable& cable) { return cable.a == cable.b; });
  close_speed_rule(between, count_of(survey.cabling.cables) - static_cast<int>(loops),
                   check_switch_cables(survey, between));
}

}  // namespace gputopo::diagnose
