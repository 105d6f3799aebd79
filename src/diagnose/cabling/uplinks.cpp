// Leaves with fewer cables to other switches than their like.

#include "base/collections.hpp"
#include "base/hostlist.hpp"
#include "base/text.hpp"
#include "diagnose/cabling/survey.hpp"
#include "model/network/votes.hpp"

namespace gputopo::diagnose {
namespace {

// The kind of most of its hosts, and the rate of most of its uplinks.
using LeafKind = std::pair<int, double>;

LeafKind kind_of_leaf(const Survey& survey, int leaf) {
  Tally<int> hosts{{-1, 0}};
  Tally<double> rates{{0, 0}};
  for (const int port : survey.ports_on[leaf]) {
    if (const auto host = survey.cabling.ports[port].host) ++hosts[survey.kind[*host]];
  }
  for (const int cable : survey.cables_on[leaf])
    ++rates[survey.cabling.cables[cable].rate.gbps.value_or(0)];
  return {winner_of(hosts), winner_of(rates)};
}

// Where a leaf has cables to spines, one to another leaf is no uplink.
int uplinks_of_leaf(const Survey& survey, int leaf) {
  const auto upward = std::ranges::count_if(survey.cables_on[leaf], [&](int position) {
    const Cable& cable = survey.cabling.cables[position];
    return survey.network.level_of(cable.a == leaf ? cable.b : cable.a) > 1;
  });
  return upward > 0 ? static_cast<int>(upward) : count_of(survey.cables_on[leaf]);
}

// In a worn fabric most leaves lack a cable, so a third of them are enough to show the design.
int designed_uplinks(const Tally<int>& counts) {
  int designed = winner_of(counts);
  const int all = total_of(counts);
  for (const auto& [uplinks, leaves] : counts) {
    if (leaves > 1 && 3 * leaves >= all) designed = std::max(designed, uplinks);
  }
  return designed;
}

}  // namespace

void check_leaf_uplinks(const Survey& survey, Findings& findings) {
  const Rule rule = findings.rule("leaf-uplinks").for_many("leaves are short of uplinks");
  std::vector<std::pair<int, LeafKind>> leaves;
  std::map<LeafKind, Tally<int>> by_kind;
  Tally<int> all;
  for (int leaf = 0; leaf < count_of(survey.cables_on); ++leaf) {
    if (survey.network.level_of(leaf) != 1 || !survey.cabling.switches[leaf].listed) continue;
    leaves.emplace_back(leaf, kind_of_leaf(survey, leaf));
    ++by_kind[leaves.back().second][uplinks_of_leaf(survey, leaf)];
    ++all[uplinks_of_leaf(survey, leaf)];
  }
  if (leaves.size() < 2) return rule.else_unchecked("there are no two leaves to compare");
  std::ranges::sort(leaves, natural_less, [&](const auto& leaf) -> std::string_view {
    return survey.switch_name(leaf.first);
  });
  for (const auto& [leaf, kind] : leaves) {
    const int uplinks = uplinks_of_leaf(survey, leaf);
    const bool has_like = uplinks > 0 && total_of(by_kind[kind]) > 1;
    const int usual = designed_uplinks(has_like ? by_kind[kind] : all);
    // A leaf of its own kind needs no more uplinks than it has hosts.
    if (uplinks >= usual || (!has_like && uplinks >= count_of(survey.ports_on[leaf]))) continue;
    const Status status = uplinks == 0 ? Status::fail : Status::warn;
    rule.add(survey.unlisted_switches > 0 ? Status::unchecked : status, survey.blame_switch(leaf),
             say("the leaf {} has {}, where {} have {}", survey.switch_name(leaf),
                 uplinks == 0 ? "no uplink" : counted(uplinks, "uplink"),
                 has_like ? "its like" : "other leaves", usual),
             "find its ports that are down with iblinkinfo, and reseat or replace their cables");
  }
  rule.else_pass(say("none of {} leaves has fewer uplinks than its like", leaves.size()));
}

}  // namespace gputopo::diagnose
