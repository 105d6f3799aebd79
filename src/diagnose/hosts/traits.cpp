// What slow runs have in common. It is a lead, and blames nobody.

#include <fmt/format.h>

#include <set>

#include "base/collections.hpp"
#include "base/text.hpp"
#include "diagnose/hosts/evidence.hpp"

namespace gputopo::diagnose {
namespace {

/// How a sentence says that a run has it: `device mlx5_0 at one end`.
using Trait = std::string;
using PairsByTrait = std::map<Trait, std::set<std::vector<int>>>;

PairsByTrait pairs_by_trait(const Evidence& evidence, const std::vector<int>& runs) {
  PairsByTrait pairs;
  for (const int at : runs) {
    const RunPath& path = evidence.paths[at];
    for (const HostEnd& end : evidence.runs[at].ends) {
      if (!end.device.empty()) pairs["device " + end.device + " at one end"].insert(path.ends);
    }
    for (const PartUse use : path.uses) {
      const ClusterPart& part = evidence.parts[use.part].part;
      const bool is_end = part.kind <= ClusterPartKind::device;
      pairs[part.name + (is_end ? " at one end" : " on its path")].insert(path.ends);
    }
    if (evidence.runs[at].reach > 0) pairs["ends in different domains"].insert(path.ends);
  }
  return pairs;
}

int count_ends(const Evidence& evidence, const std::vector<int>& runs) {
  std::set<std::vector<int>> pairs;
  for (const int run : runs) pairs.insert(evidence.paths[run].ends);
  return count_of(pairs);
}

}  // namespace

std::string common_trait(const Evidence& evidence, const std::vector<int>& slow) {
  const int slow_pairs = count_ends(evidence, slow);
  if (slow_pairs < 2) return {};
  std::set<int> tests;
  for (const int run : slow) tests.insert(evidence.likes[evidence.like_of[run]].test);
  const auto healthy = those_that(evidence.runs_that_are(RunStanding::healthy), [&](int run) {
    return tests.contains(evidence.likes[evidence.like_of[run]].test);
  });
  const double healthy_pairs = std::max(1, count_ends(evidence, healthy));
  PairsByTrait among_healthy = pairs_by_trait(evidence, healthy);
  // Its share of the slow pairs must pass its share of the healthy ones by more than this.
  double widest_gap = 0.4;
  std::string sentence;
  for (const auto& [trait, pairs] : pairs_by_trait(evidence, slow)) {
    const int with = count_of(pairs), healthy_with = count_of(among_healthy[trait]);
    const double gap = static_cast<double>(with) / slow_pairs - healthy_with / healthy_pairs;
    if (with < 2 || gap <= widest_gap) continue;
    widest_gap = gap;
    sentence = fmt::format("{} of the {} slow pairs {} {}, as {} of the {} healthy pairs {}",
                           with == slow_pairs ? "each" : std::to_string(with), slow_pairs,
                           with == slow_pairs ? "has" : "have", trait, healthy_with, healthy_pairs,
                           healthy_with == 1 ? "does" : "do");
  }
  return sentence;
}

}  // namespace gputopo::diagnose
