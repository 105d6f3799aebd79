#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>

#include "base/text.hpp"
#include "diagnose/fleet/shape.hpp"
#include "diagnose/fleet/standing.hpp"
#include "diagnose/fleet/versions.hpp"
#include "diagnose/node_rules.hpp"

namespace gputopo {

using diagnose::Findings;
using diagnose::Standing;

/// An unchecked finding, which is kept once for all the nodes of a group that have it.
struct FleetSharedGap {
  Finding finding;
  std::size_t nodes = 0;
};

struct FleetNode {
  std::string source;
  std::vector<Finding> findings;
  std::vector<const FleetSharedGap*> gaps;
  std::optional<std::size_t> group;  ///< None if it could not be read.
  /// For naming its parts by their own numbers, should it turn out odd.
  std::unique_ptr<const Machine> machine;
  const diagnose::Versions* versions = nullptr;
};

struct FleetGroup {
  std::vector<std::size_t> members;
  std::string description;
  diagnose::GroupFacts facts;
  std::map<std::string, FleetSharedGap> gaps;  ///< By id and message.
};

namespace {

// Past these, a group's nodes are told what its first one lacks, to bound the memory.
constexpr std::size_t most_machines_kept = 1000;
// In a larger group, what is unchecked on every node is said of the first alone.
constexpr std::size_t most_nodes_spelt_out = 64;

std::unique_ptr<const Machine> wiring_only(const Topology& topology) {
  Machine machine = topology.description();
  for (Host& host : machine.hosts) {
    host.cores = std::vector<CpuSet>();
    host.l3_caches = std::vector<CpuSet>();
  }
  return std::make_unique<const Machine>(std::move(machine));
}

// Another node may number its parts differently, so these blame none.
std::vector<Finding> as_of_twin(std::vector<Finding> findings, const std::string& twin) {
  for (Finding& finding : findings) {
    finding = {.id = finding.rule,
               .status = finding.status,
               .message = say("it is wired like {}, where {}", twin, finding.message),
               .next_step = finding.next_step,
               .rule = finding.rule};
  }
  return findings;
}

bool is_concern(const Finding& finding) { return finding.status >= Status::warn; }

std::vector<Finding> check_member(const NodeEvidence& evidence,
                                  const std::optional<Topology>& expected) {
  const diagnose::Node node(evidence);
  Findings findings(evidence.source);
  check_alone(node, findings);
  if (expected) check_against(node, diagnose::Node(*expected), findings);
  std::vector<Finding> found = std::move(findings).take();
  // It only asks for an expected machine, whose own rule now gives the verdict.
  std::erase_if(found, [&](const Finding& each) {
    return expected && each.rule == "gpu-count" && each.status == Status::unchecked;
  });
  return found;
}

}  // namespace

struct Fleet::State {
  std::optional<Topology> expected;
  std::vector<FleetNode> nodes;
  std::deque<FleetGroup> groups;       ///< Nodes point into them.
  std::vector<Finding> of_first_node;  ///< In full, should it stay the only one.
  std::map<std::uint64_t, std::size_t> group_of_shape;
  std::map<diagnose::Versions, int> nodes_by_versions;

  std::size_t size_of(std::size_t group) const { return groups[group].members.size(); }
  const FleetNode& first_of(std::size_t group) const { return nodes[groups[group].members[0]]; }

  std::vector<std::size_t> groups_by_size() const;
  Topology representative(std::size_t group) const;
  std::vector<Standing> standings() const;
  std::vector<Finding> shortfalls(const FleetNode& node, const Standing& standing) const;
  void say_standing(std::size_t group, const Standing& standing, diagnose::Rule rule) const;
};

std::vector<std::size_t> Fleet::State::groups_by_size() const {
  std::vector<std::size_t> order(groups.size());
  for (std::size_t group = 0; group < order.size(); ++group) order[group] = group;
  std::ranges::stable_sort(order, std::greater{},
                           [&](std::size_t group) { return size_of(group); });
  return order;
}

Topology Fleet::State::representative(std::size_t group) const {
  Machine machine = *first_of(group).machine;
  machine.name = first_of(group).source;
  return Topology(std::move(machine));
}

std::vector<Standing> Fleet::State::standings() const {
  std::vector<diagnose::GroupFacts> facts;
  for (const FleetGroup& group : groups) facts.push_back(group.facts);
  return stand_groups(facts, [&](std::size_t group) { return representative(group); });
}

std::vector<Finding> Fleet::State::shortfalls(const FleetNode& node,
                                              const Standing& standing) const {
  const Topology own(*node.machine), fuller = representative(*standing.standard);
  diagnose::Node seen(own);
  seen.whole = groups[*node.group].facts.whole;
  std::vector<Finding> found = diagnose::shortfalls(seen, diagnose::Node(fuller));
  for (Finding& finding : found) {
    finding.message =
        say("against {}, {}", counted(size_of(*standing.standard), "fuller node"), finding.message);
    if (!standing.sure) finding.status = Status::warn;
  }
  return found;
}

void Fleet::State::say_standing(std::size_t group, const Standing& standing,
                                diagnose::Rule rule) const {
  const std::string& own = groups[group].description;
  if (groups.size() == 1 && size_of(group) == 1) {
    rule.else_unchecked("no other node could be read, to compare it with");
  } else if (!standing.odd) {
    rule.else_pass(fmt::format("it is one of {} with {}", counted(size_of(group), "node"), own));
  } else if (!standing.standard) {
    rule.add(Status::warn, {}, "no other node is like it; it has " + own,
             say("name a known good machine with {}", Option::expect));
  } else {
    const std::string& theirs = groups[*standing.standard].description;
    const std::string how =
        own == theirs ? "it has as many of each part, but their places, speeds or states differ"
                      : fmt::format("it has {}, against {}", own, theirs);
    rule.add(
        Status::warn, {},
        fmt::format("it is unlike the {} like {}: {}", counted(size_of(*standing.standard), "node"),
                    first_of(*standing.standard).source, how),
        say("compare the two with 'gputopo show {}', or waive this if it is meant to differ",
            Option::topology));
  }
}

Fleet::Fleet(std::optional<Topology> expected) : state_(std::make_unique<State>()) {
  state_->expected = std::move(expected);
}
Fleet::Fleet(Fleet&& other) noexcept = default;
Fleet& Fleet::operator=(Fleet&& other) noexcept = default;
Fleet::~Fleet() = default;

void Fleet::add(const NodeEvidence& node) {
  State& state = *state_;
  std::vector<Finding> found = check_member(node, state.expected);
  if (state.nodes.empty()) state.of_first_node = found;

  const auto [place, is_new] =
      state.group_of_shape.try_emplace(shape_of(node.topology), state.groups.size());
  if (is_new) {
    state.groups.push_back(
        {.description = describe_shape(node.topology),
         .facts = {0, main_model(node.topology), capacity_of(node.topology), true}});
  }
  FleetGroup& group = state.groups[place->second];
  ++group.facts.nodes;
  group.facts.whole = group.facts.whole && node.capture;
  auto& versions = *state.nodes_by_versions.try_emplace(diagnose::versions_of(node.topology)).first;
  ++versions.second;
  FleetNode kept{.source = node.source, .group = place->second, .versions = &versions.first};
  for (Finding& finding : found) {
    if (is_concern(finding)) {
      kept.findings.push_back(std::move(finding));
    } else if (finding.status == Status::unchecked) {
      FleetSharedGap& gap = group.gaps[finding.id + "\n" + finding.message];
      if (gap.nodes++ == 0) gap.finding = std::move(finding);
      kept.gaps.push_back(&gap);
    }
  }
  std::vector<std::size_t>& members = group.members;
  if (members.size() < most_machines_kept) kept.machine = wiring_only(node.topology);
  members.push_back(state.nodes.size());
  state.nodes.push_back(std::move(kept));
}

void Fleet::add_unreadable(const std::string& source, const Message& reason) {
  Findings findings(source);
  findings.rule("unreadable")
      .add(Status::fail, {}, reason,
           "save it again, a node with 'gputopo capture', or leave the file out");
  state_->nodes.push_back({.source = source, .findings = std::move(findings).take()});
}

std::vector<NodeGroup> Fleet::groups() const {
  const std::vector<Standing> standings = state_->standings();
  std::vector<NodeGroup> groups;
  for (const std::size_t group : state_->groups_by_size()) {
    groups.push_back({state_->groups[group].description, {}, standings[group].odd});
    for (const std::size_t member : state_->groups[group].members) {
      groups.back().sources.push_back(state_->nodes[member].source);
    }
  }
  return groups;
}

std::vector<Finding> Fleet::findings() const {
  if (state_->nodes.size() == 1 && state_->nodes[0].group) return state_->of_first_node;
  const std::vector<Standing> standings = state_->standings();
  const diagnose::Versions usual = diagnose::usual_versions(state_->nodes_by_versions);
  std::map<std::size_t, std::vector<Finding>> lacks_of_group;
  std::vector<Finding> findings;
  for (const FleetNode& node : state_->nodes) {
    append(findings, node.findings);
    if (!node.group) continue;
    const Standing& standing = standings[*node.group];
    Findings among_peers(node.source);
    // A known good machine is a surer measure than the other nodes.
    if (standing.lesser && !state_->expected) {
      const auto lacks =
          node.machine ? state_->shortfalls(node, standing) : lacks_of_group[*node.group];
      if (!lacks_of_group.contains(*node.group))
        lacks_of_group[*node.group] = as_of_twin(lacks, node.source);
      for (const Finding& finding : lacks) among_peers.add(finding);
    }
    state_->say_standing(*node.group, standing, among_peers.rule("fleet-odd"));
    compare_versions(*node.versions, usual, "most nodes have", among_peers.rule("fleet-version"));
    append(findings, among_peers.all());
    const std::size_t size = state_->size_of(*node.group);
    for (const FleetSharedGap* gap : node.gaps) {
      const bool said_once = size > most_nodes_spelt_out && gap->nodes == size;
      if (said_once && &node != &state_->first_of(*node.group)) continue;
      findings.push_back(gap->finding);
      findings.back().source = node.source;
      if (said_once)
        findings.back().message += fmt::format(" (on all {} nodes of its group)", size);
    }
  }
  return findings;
}

}  // namespace gputopo
