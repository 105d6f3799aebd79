// Ports that are on another leaf than the same port of their neighbours.

#include "base/collections.hpp"
#include "base/text.hpp"
#include "diagnose/cabling/slots.hpp"
#include "model/network/votes.hpp"

namespace gputopo::diagnose {
namespace {

class DomainRails {
 public:
  DomainRails(const Survey& survey, int domain, Rule rule)
      : survey_(survey), domain_(domain), slots_(survey, domain), rule_(rule) {
    for (const auto& [slot, leaves] : slots_.leaves) {
      int shared = 0;
      for (const auto& [leaf, ports] : leaves) {
        if (survey.network.domain_of_switch(leaf) != domain) continue;
        own_leaves_[slot][leaf] = ports;
        most_[leaf] = std::max(most_[leaf], ports);
        if (ports > 1) ++shared;
      }
      has_wide_rail_ = has_wide_rail_ || shared > 1;
    }
  }

  // Gives how many ports it could judge.
  int check() const {
    int judged = 0;
    for (const int host : slots_.hosts) {
      // One with more ports is of another kind, whose devices mean other things.
      if (survey_.port_count(host) > survey_.network.usual_ports()) continue;
      for (const int port : survey_.network.ports_of(host)) {
        const auto slot = survey_.network.slot_of(port);
        if (!slot) {
          check_domain_of(port, host);
        } else if (total_of(slots_.leaves.at(*slot)) > 1) {
          check_leaf_of(port, host, *slot);
          ++judged;
        }
      }
    }
    return judged;
  }

 private:
  // Without a device's name, only a leaf of another domain is known to be wrong.
  void check_domain_of(int port, int host) const {
    const int leaf = survey_.cabling.ports[port].leaf;
    if (survey_.network.domain_of_switch(leaf).value_or(domain_) == domain_) return;
    rule_.add(Status::warn, survey_.blame_host(host),
              say("{} is on {}, a leaf of another domain", survey_.blame_port(port).name,
                  survey_.switch_name(leaf)),
              "move the cable to a leaf of the host's own domain");
  }

  void check_leaf_of(int port, int host, int slot) const {
    const HostPort& each = survey_.cabling.ports[port];
    if (!own_leaves_.contains(slot)) return;
    const Tally<int>& leaves = own_leaves_.at(slot);
    const int usual = winner_of(leaves), agreeing = leaves.at(usual);
    const int all = total_of(slots_.leaves.at(slot));
    const int here = leaves.contains(each.leaf) ? leaves.at(each.leaf) : 0;
    // A rail may have several leaves in one domain. Elsewhere one port alone makes no such leaf.
    const bool on_its_rail = here > (has_wide_rail_ ? 0 : 1) && here == most_.at(each.leaf);
    if (each.leaf == usual || on_its_rail) return;
    const std::string& device = winner_of(slots_.devices.at(slot));
    if (here > 0 && 2 * agreeing <= total_of(leaves)) {
      const Blame blamed = survey_.blame_domain(domain_);
      return rule_.for_many("domains have no order of rails")
          .add(Status::warn, blamed,
               say("the hosts of {} share no leaf for {}", blamed.name, device),
               "cable the same port of each host to the same leaf");
    }
    // Where its devices have other names, they may also be in another order.
    const bool sure = 3 * agreeing >= 2 * all && survey_.device_of(port) == device;
    rule_.add(sure ? Status::fail : Status::warn, survey_.blame_host(host),
              say("{} is on {}, where {} of {} hosts of its domain have it on {}",
                  survey_.blame_port(port).name, survey_.place(each.leaf, each.leaf_port), agreeing,
                  all, survey_.switch_name(usual)),
              "move each such cable to the leaf that the others use");
  }

  const Survey& survey_;
  int domain_;
  DomainSlots slots_;
  Rule rule_;
  std::map<int, Tally<int>> own_leaves_;  // by slot
  bool has_wide_rail_ = false;
  std::map<int, int> most_;  // by leaf: the ports of the slot that has most on it
};

}  // namespace

void check_host_rails(const Survey& survey, Findings& findings) {
  if (survey.network.usual_ports() == 1) return;
  const Rule rule = findings.rule("host-rail").for_many("hosts are on a wrong rail");
  int judged = 0;
  for (int domain = 0; domain < count_of(survey.network.narrowest()); ++domain)
    judged += DomainRails(survey, domain, rule).check();
  if (judged > 0)
    rule.else_pass(say("{} are on the leaves that their domains use", counted(judged, "port")));
  rule.else_unchecked("no two hosts of a domain name their ports, so their rails are unknown",
                      say("give {} a host and a device for each GUID", Option::names));
}

}  // namespace gputopo::diagnose
