#include "formats/domain_tree.hpp"

#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "base/collections.hpp"
#include "base/hostlist.hpp"
#include "base/message.hpp"
#include "base/text.hpp"
#include "formats/hierarchy.hpp"
#include "formats/text/plain_word.hpp"

namespace gputopo {
namespace {

// Slurm and labels both take 63 letters, and a label starts and ends with a letter or a digit.
std::string legal_stem(std::string_view name) {
  constexpr std::size_t leaves_room_for_a_number = 55, digits_that_slurm_counts = 18;
  std::string stem = plain_word(name, "-.");
  stem = stem.substr(skip_any(stem, "-._"), leaves_room_for_a_number);
  stem.erase(stem.find_last_not_of("-._") + 1);
  const std::size_t digits = stem.size() - (stem.find_last_not_of(decimal_digits) + 1);
  if (digits > digits_that_slurm_counts) stem.back() = 'x';
  return stem.empty() ? "switch" : stem;
}

// By switch: equal where cables, or a host of the tree, join them.
std::vector<int> islands_of_switches(const Network& network) {
  const Cabling& cabling = network.cabling();
  std::vector<int> island(cabling.switches.size());
  if (cabling.open_top) return island;
  std::iota(island.begin(), island.end(), 0);
  const auto find = [&](int at) {
    while (island[at] != at) at = island[at] = island[island[at]];
    return at;
  };
  const auto unite = [&](int a, int b) {
    const int other = find(b);
    island[find(a)] = other;
  };
  for (const Cable& cable : cabling.cables) unite(cable.a, cable.b);
  for (const HostPort& port : cabling.ports) {
    if (!port.host || (cabling.physical && cabling.hosts[*port.host].role == HostRole::service))
      continue;
    unite(port.leaf, cabling.ports[network.ports_of(*port.host).front()].leaf);
  }
  for (int at = 0; at < count_of(island); ++at) island[at] = find(at);
  return island;
}

class TreeBuilder {
 public:
  TreeBuilder(const Network& network, const HostSpelling& spelling)
      : network_(network), cabling_(network.cabling()) {
    spell_hosts(spelling);
    add_leaves();
    for (int tier = 1; tier < count_of(network.tiers()); ++tier) add_parents(tier);
    add_roots();
  }

  DomainTree tree;

 private:
  // A scheduler's own service hosts stay, or it could no longer start jobs on them.
  bool belongs(int host) const {
    return !cabling_.physical || cabling_.hosts[host].role != HostRole::service;
  }

  void spell_hosts(const HostSpelling& spelling) {
    std::vector<std::string> service, illegal;
    std::set<std::string> taken{""};
    for (int host = 0; host < count_of(cabling_.hosts); ++host) {
      const std::string& given = cabling_.hosts[host].name;
      std::string& name = names_.emplace_back(belongs(host) ? spelling.spell(given) : "");
      if (!taken.insert(name).second) {
        name.clear();
        (belongs(host) ? illegal : service).push_back(given);
      } else if (!network_.domain_of(host)) {
        unplaced_.push_back(name);
      }
    }
    if (taken.size() == 1 && illegal.empty())
      throw InputError(
          say("{} names no compute host; {} names them by GUID", cabling_.name, Option::names));
    if (taken.size() == 1)
      throw InputError(
          say("no host has a name that {} takes: {}", spelling.program, some_names(illegal)));
    warn_of(service, "left out, as being for management or storage");
    warn_of(illegal, fmt::format("left out, since {} takes no such name", spelling.program));
    warn_of(unplaced_, fmt::format("of unknown place, and put under '{}'", no_place));
    if (const int ports = cabling_.unnamed_ports(); ports > 0) {
      tree.warnings.push_back(
          say("the host of {} is unknown, so hosts may be missing; {} names them",
              counted(ports, "port"), Option::names));
    }
  }

  void warn_of(std::vector<std::string>& hosts, std::string_view fate) {
    if (hosts.empty()) return;
    std::ranges::sort(hosts, natural_less);
    tree.warnings.push_back(say("{} {} {}: {}", counted(count_of(hosts), "host"),
                                hosts.size() == 1 ? "is" : "are", fate, some_names(hosts)));
  }

  std::string fresh_name(std::string_view wanted) {
    const std::string stem = legal_stem(wanted);
    std::string name = stem;
    int& uses = uses_[lower(stem)];
    while (means_no_place(name) || !taken_.insert(lower(name)).second)
      name = fmt::format("{}-{}", stem, ++uses + 1);
    return name;
  }

  int add(Branch branch) {
    tree.branches.push_back(std::move(branch));
    return count_of(tree.branches) - 1;
  }

  void add_leaves() {
    for (const Domain& domain : network_.narrowest()) {
      std::vector<std::string> hosts;
      for (const int host : domain.hosts) {
        if (!names_[host].empty()) hosts.push_back(names_[host]);
      }
      if (!hosts.empty())
        tree.tops.push_back(add({fresh_name(domain.name), &domain, 0, {}, std::move(hosts)}));
    }
    if (!unplaced_.empty()) unknown_ = add({.name = std::string(no_place), .hosts = unplaced_});
  }

  void add_parents(int tier) {
    tree.tiers = tier + 1;
    for (const int child : std::exchange(tree.tops, {})) {
      const Domain& domain = network_.tiers()[tier][*tree.branches[child].domain->parent];
      if (tree.branches.back().domain != &domain)
        tree.tops.push_back(add({fresh_name(domain.name), &domain, tier}));
      tree.branches.back().children.push_back(child);
    }
  }

  // Nothing says which island the hosts of unknown place are on, unless there is only one.
  void add_roots() {
    const std::vector<int> island_of = islands_of_switches(network_);
    std::map<int, std::vector<int>> islands;
    for (const int top : std::exchange(tree.tops, {})) {
      const int host = *std::ranges::find_if(tree.branches[top].domain->hosts,
                                             [&](int each) { return belongs(each); });
      islands[island_of[cabling_.ports[network_.ports_of(host).front()].leaf]].push_back(top);
    }
    tree.islands = std::max(1, count_of(islands));
    if (unknown_) islands[islands.size() == 1 ? islands.begin()->first : -1].push_back(*unknown_);
    for (const auto& [island, members] : islands) {
      tree.tops.push_back(members.size() == 1
                              ? members.front()
                              : add({fresh_name("root"), nullptr, tree.tiers, members}));
    }
  }

  const Network& network_;
  const Cabling& cabling_;
  std::vector<std::string> names_;  // by host; empty for one that is left out
  std::vector<std::string> unplaced_;
  std::optional<int> unknown_;
  std::set<std::string> taken_;
  std::map<std::string, int> uses_;
};

}  // namespace

DomainTree domain_tree(const Network& network, const HostSpelling& spelling) {
  return std::move(TreeBuilder(network, spelling).tree);
}

}  // namespace gputopo
