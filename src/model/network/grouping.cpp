// Members with the same switches start as one group. A switch belongs to the group with the most
// cables to it, and a group with over an eighth of its cables on others' switches joins the one
// that has most of them.

#include "model/network/grouping.hpp"

#include <functional>
#include <numeric>

#include "base/collections.hpp"
#include "model/network/votes.hpp"

namespace gputopo {
namespace {

using CablesBySwitch = std::map<int, int>;

std::map<int, int> owners_of(const std::vector<CablesBySwitch>& groups) {
  std::map<int, int> owner, most;
  for (int group = 0; group < count_of(groups); ++group) {
    for (const auto& [position, cables] : groups[group]) {
      if (cables <= most[position]) continue;
      most[position] = cables;
      owner[position] = group;
    }
  }
  return owner;
}

// By group: the one that it joins, or itself. The most dependent go first, and one that has
// changed waits for the next round.
std::vector<int> next_mergers(const std::vector<CablesBySwitch>& groups,
                              const std::map<int, int>& owner) {
  std::vector<std::tuple<double, int, int>> wishes;
  for (int group = 0; group < count_of(groups); ++group) {
    std::map<int, int> by_owner;
    int all = 0;
    for (const auto& [position, cables] : groups[group]) {
      by_owner[owner.at(position)] += cables;
      all += cables;
    }
    const int foreign = all - by_owner[group];
    by_owner.erase(group);
    if (8 * foreign > all) wishes.emplace_back(-1.0 * foreign / all, group, winner_of(by_owner));
  }
  std::ranges::sort(wishes);
  std::vector<int> joins(groups.size());
  std::iota(joins.begin(), joins.end(), 0);
  std::vector<bool> grown(groups.size());
  for (const auto& [share, group, other] : wishes) {
    if (grown[group]) continue;
    joins[group] = joins[other];
    grown[joins[other]] = true;
  }
  return joins;
}

}  // namespace

Grouping group_by_switches(const std::vector<std::vector<int>>& members) {
  Grouping found;
  std::vector<CablesBySwitch> groups;
  std::map<std::vector<int>, int> by_switches;
  for (const std::vector<int>& switches : members) {
    const int fresh = count_of(groups);
    const int group = switches.empty()
                          ? fresh
                          : by_switches.try_emplace(sorted_unique(switches), fresh).first->second;
    if (group == fresh) groups.emplace_back();
    for (const int position : switches) ++groups[group][position];
    found.group.push_back(group);
  }
  while (found.groups != count_of(groups)) {
    found.groups = count_of(groups);
    found.owner = owners_of(groups);
    const std::vector<int> joins = next_mergers(groups, found.owner);
    std::vector<int> renumbered(groups.size());
    int kept = 0;
    for (int group = 0; group < found.groups; ++group) {
      if (joins[group] == group) renumbered[group] = kept++;
    }
    std::vector<CablesBySwitch> merged(kept);
    for (int group = 0; group < found.groups; ++group) {
      for (const auto& [position, cables] : groups[group])
        merged[renumbered[joins[group]]][position] += cables;
    }
    for (int& group : found.group) group = renumbered[joins[group]];
    groups = std::move(merged);
  }
  return found;
}

}  // namespace gputopo
