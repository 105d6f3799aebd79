// Hosts that are short of a port, and domains that are short of a leaf.

#include "base/collections.hpp"
#include "base/text.hpp"
#include "diagnose/cabling/slots.hpp"
#include "model/network/votes.hpp"

namespace gputopo::diagnose {
namespace {

class PortCounts {
 public:
  PortCounts(const Survey& survey, Findings& findings)
      : survey_(survey),
        usual_(survey.network.usual_ports().value_or(0)),
        of_hosts_(findings.rule("host-ports").for_many("hosts are short of ports")),
        of_domains_(findings.rule("domain-leaves").for_many("domains are short of ports")) {
    for (int host = 0; host < count_of(survey.kind); ++host)
      ++by_kind_[survey.kind[host]][survey.port_count(host)];
    for (int position = 0; position < count_of(survey.unnamed_on); ++position) {
      if (!survey.network.domain_of_switch(position))
        unnamed_leaf_ = std::max(unnamed_leaf_, survey.unnamed_on[position]);
    }
  }

  void check() const {
    for (int domain = 0; domain < count_of(survey_.network.narrowest()); ++domain) {
      const DomainSlots slots(survey_, domain);
      const int expected = check_domain(domain, slots);
      for (const int host : slots.hosts) {
        if (survey_.port_count(host) < expected) check_host(host, expected, domain, slots);
      }
    }
    for (int host = 0; host < count_of(survey_.kind); ++host) {
      if (!survey_.is_compute(host)) check_service_host(host);
    }
    if (survey_.kind.size() < 2) {
      return of_hosts_.else_unchecked("fewer than two hosts have names, so none has a like",
                                      say("give {} the host of each GUID", Option::names));
    }
    of_hosts_.else_pass("no host has fewer ports than its like");
    if (survey_.network.rails() > 1 && survey_.network.narrowest().size() > 1)
      of_domains_.else_pass("no domain lacks a leaf");
  }

 private:
  int hosts_with(int ports, int named_like) const {
    const Tally<int>& counts = by_kind_.at(survey_.kind[named_like]);
    return counts.contains(ports) ? counts.at(ports) : 0;
  }

  // Gives the ports that a host can have in that domain.
  int check_domain(int domain, const DomainSlots& slots) const {
    Tally<int> counts;
    for (const int host : slots.hosts) ++counts[survey_.port_count(host)];
    if (slots.hosts.size() < 2 || winner_of(counts) >= usual_) return usual_;
    const int ports = winner_of(counts), rails = survey_.network.rails().value_or(1);
    const int leaves = count_of(survey_.network.narrowest()[domain].switches);
    if (leaves >= rails && (rails == usual_ || counts.rbegin()->first >= usual_)) return usual_;
    const Blame blamed = survey_.blame_domain(domain);
    const Message evidence = say("{} has {} of {} leaves, and its {} hosts have {} of {} ports",
                                 blamed.name, leaves, rails, slots.hosts.size(), ports, usual_);
    if (survey_.unlisted_switches > 0 || unnamed_leaf_ >= count_of(slots.hosts)) {
      of_domains_.add(Status::unchecked, blamed,
                      evidence + ", but the rest may be unnamed or cut from the text");
    } else {
      const bool sure =
          leaves < rails && 2 * ports > usual_ && hosts_with(usual_, slots.hosts.front()) > 0;
      of_domains_.add(
          sure ? Status::fail : Status::warn, blamed, evidence,
          "check the power and uplinks of the absent leaf, unless they have fewer cards");
    }
    return ports;
  }

  struct Absent {
    std::vector<std::string> devices;
    int unnamed = 0;  ///< On the leaves where they belong.
  };

  Absent absent_from(int host, int domain, const DomainSlots& slots) const {
    std::vector<int> own, leaves;
    for (const int port : survey_.network.ports_of(host))
      own.push_back(survey_.network.slot_of(port).value_or(-1));
    Absent absent;
    for (const auto& [slot, votes] : slots.leaves) {
      if (has(own, slot) || has(own, -1)) continue;
      absent.devices.push_back(winner_of(slots.devices.at(slot)));
      add_once(leaves, winner_of(votes));
    }
    if (leaves.empty()) leaves = survey_.network.narrowest()[domain].switches;
    for (const int leaf : leaves) absent.unnamed += survey_.unnamed_on[leaf];
    if (slots.hosts.size() == 1) absent.unnamed += unnamed_leaf_;
    return absent;
  }

  void check_host(int host, int expected, int domain, const DomainSlots& slots) const {
    const int ports = survey_.port_count(host), twins = hosts_with(ports, host);
    const int kin = total_of(by_kind_.at(survey_.kind[host]));
    if (kin > 1 && twins == kin) return;
    const Absent absent = absent_from(host, domain, slots);
    const Blame blamed = survey_.blame_host(host);
    Message evidence = say("{} has {} of {} ports", blamed.name, ports, expected);
    if (!absent.devices.empty()) evidence += ", without " + join(absent.devices, ", ");
    if (survey_.unlisted_switches > 0 || absent.unnamed >= expected - ports) {
      return of_hosts_.for_many("hosts may be short of ports")
          .add(Status::unchecked, without_hosts(blamed),
               evidence + (survey_.unlisted_switches > 0 ? ", but the text is cut short"
                                                         : ", but unnamed ports may be its own"),
               say("give {} the host of each GUID, and the whole text", Option::names));
    }
    // Several hosts with half the ports or fewer may be a smaller kind under the same name.
    const bool sure = hosts_with(expected, host) > 0 &&
                      (2 * ports > expected || twins < 3 || 4 * twins < kin) &&
                      (2 * ports > expected || kin > 2);
    of_hosts_.add(sure ? Status::fail : Status::warn, blamed, evidence,
                  "run ibstat on it, and check the card and cable of each port that is down");
  }

  void check_service_host(int host) const {
    const Tally<int>& counts = by_kind_.at(survey_.kind[host]);
    const int usual = winner_of(counts), ports = survey_.port_count(host);
    if (ports >= usual || 2 * counts.at(usual) <= total_of(counts)) return;
    const Blame blamed = survey_.blame_host(host);
    const bool sure = survey_.unlisted_switches == 0 && !has_unnamed_;
    of_hosts_.add(Status::warn, sure ? blamed : without_hosts(blamed),
                  say("{} has {} to its name, where its like have {}", blamed.name,
                      counted(ports, "port"), usual),
                  "run ibstat on it");
  }

  const Survey& survey_;
  int usual_;
  Rule of_hosts_, of_domains_;
  std::map<int, Tally<int>> by_kind_;
  int unnamed_leaf_ = 0;  // the most unnamed ports on a switch outside the domains
  bool has_unnamed_ = survey_.cabling.unnamed_ports() > 0;
};

}  // namespace

void check_host_ports(const Survey& survey, Findings& findings) {
  PortCounts(survey, findings).check();
}

}  // namespace gputopo::diagnose
