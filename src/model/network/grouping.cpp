// Members with the same switches start as one group. A switch belongs to the group with the most
// cables to it, and a group with too many cables on others' switches joins the one
// that has most of them.

#include "model/network/grouping.hpp"

#include <functional>
#include <numeric>

#include "base/collections.hpp"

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

// Of those with most of its cables, the one with the nearest name, and then the smallest.
int group_to_join(int group, const std::map<int, int>& by_owner,
                  const std::vector<std::vector<int>>& members) {
  const auto merit = [&](const std::pair<const int, int>& owner) {
    const std::vector<int>& theirs = members[owner.first];
    const int ours = members[group].front();
    const auto after = std::ranges::lower_bound(theirs, ours);
    int distance = after == theirs.end() ? ours - theirs.back() : *after - ours;
    if (after != theirs.begin()) distance = std::min(distance, ours - *(after - 1));
    return std::tuple(-owner.second, distance, theirs.size());
  };
  return std::ranges::min_element(by_owner, {}, merit)->first;
}

// By group: the one that it joins, or itself. The most dependent go first, and one that has
// changed waits for the next round.
std::vector<int> next_mergers(const std::vector<CablesBySwitch>& groups, const Grouping& so_far,
                              double strays) {
  std::vector<std::vector<int>> members(groups.size());
  for (int member = 0; member < count_of(so_far.group); ++member)
    members[so_far.group[member]].push_back(member);
  std::vector<std::tuple<double, int, int>> wishes;
  for (int group = 0; group < count_of(groups); ++group) {
    std::map<int, int> by_owner;
    int all = 0;
    for (const auto& [position, cables] : groups[group]) {
      by_owner[so_far.owner.at(position)] += cables;
      all += cables;
    }
    const int foreign = all - by_owner[group];
    by_owner.erase(group);
    if (foreign > strays * all)
      wishes.emplace_back(-1.0 * foreign / all, group, group_to_join(group, by_owner, members));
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

Grouping group_by_switches(const std::vector<std::vector<int>>& members, double strays) {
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
    const std::vector<int> joins = next_mergers(groups, found, strays);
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
