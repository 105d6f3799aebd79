// The lineup picks the parts that would explain the bad runs. Only those that the runs prove at
// fault are convicted, since a host that is named gets drained.

#include <cmath>
#include <set>
#include <utility>

#include "base/collections.hpp"
#include "diagnose/hosts/evidence.hpp"

namespace gputopo::diagnose {
namespace {

constexpr double most_convictions_by_chance = 0.05;

/// What each run says in one inquest.
struct Testimony {
  std::vector<Trial> trials;
  std::vector<int> test;        ///< Runs of one test clear each other's parts. -1 for no say.
  std::vector<int> background;  ///< Runs of one background are bad equally often by chance.
  bool of_speed = true;
};

Testimony testimony_of_speed(const Evidence& evidence) {
  Testimony said;
  for (int at = 0; at < count_of(evidence.runs); ++at) {
    const JudgedRun& run = evidence.runs[at];
    const bool is_slow = run.standing == RunStanding::slow;
    const int test = run.usual ? evidence.likes[evidence.like_of[at]].test : -1;
    said.trials.push_back({is_slow, evidence.speed_of(at)});
    said.test.push_back(test);
    said.background.push_back(evidence.like_of[at]);
  }
  return said;
}

// One crash often ends a log of several tests, so those of its ends that did finish say nothing.
Testimony testimony_of_crashes(const Evidence& evidence) {
  std::set<std::vector<int>> crashed;
  for (const int run : evidence.runs_that_are(RunStanding::unfinished))
    crashed.insert(evidence.paths[run].ends);
  Testimony said{.background = std::vector<int>(evidence.runs.size()), .of_speed = false};
  for (int at = 0; at < count_of(evidence.runs); ++at) {
    const JudgedRun& run = evidence.runs[at];
    const bool is_bad = run.standing == RunStanding::unfinished;
    const bool is_good = run.value && !crashed.contains(evidence.paths[at].ends);
    said.trials.push_back({is_bad});
    // A host that runs well alone may still fail on the network.
    said.test.push_back(!is_bad && !is_good ? -1 : run.ends.size() == 1 ? 1 : 0);
  }
  return said;
}

class Court {
 public:
  Court(const Evidence& evidence, Testimony said)
      : evidence_(evidence), said_(std::move(said)), lineup_(said_.trials) {
    for (const PartRecord& each : evidence.parts) {
      lineup_.add(each.suspect);
      ++kinds_[each.part.kind];
    }
    uses_.resize(evidence.parts.size());
    for (int run = 0; run < count_of(evidence.runs); ++run) line_up(run);
    const std::vector<Candidate> candidates = lineup_.uncleared();
    for (const Candidate& each : candidates) {
      explains_[each.id] = each.explains;
      for (const int run : each.explains) suspects_[run].push_back(each.id);
    }
    picks_ = lineup_.cover(candidates);
  }

  Inquest sit() {
    std::vector<Conviction> convictions = convict([](int /*part*/) { return true; });
    const std::map<int, double> rates = background_rates();
    std::set<int> unlikely;
    for (const Conviction& each : convictions) {
      if (chance_of(each, rates) < most_convictions_by_chance) unlikely.insert(each.part);
    }
    Inquest inquest{convict([&](int part) { return unlikely.contains(part); })};
    inquest.ties = ties();
    for (int run = 0; run < count_of(said_.trials); ++run) {
      if (!said_.trials[run].bad || settled_[run]) continue;
      inquest.unexplained.push_back(run);
      inquest.suspects[run] = suspects_[run];
    }
    return inquest;
  }

 private:
  // A healthy run that something else held back does not show what a part can do. For a switch it
  // is enough to keep up with runs that go as far.
  bool is_held_back(int run, ClusterPartKind kind) const {
    if (!said_.of_speed || said_.trials[run].bad) return false;
    const int like = kind <= ClusterPartKind::device ? said_.test[run] : evidence_.like_of[run];
    return evidence_.speed_of(run) < slow_share * evidence_.likes[like].usual;
  }

  void line_up(int run) {
    constexpr int no_say = -1;
    if (said_.test[run] < 0) return;
    for (const PartUse use : evidence_.paths[run].uses) {
      const ClusterPartKind kind = evidence_.parts[use.part].part.kind;
      // A host may be slow in one direction. A leaf is slow inside too, unlike its uplinks.
      const bool apart =
          kind == ClusterPartKind::switches ? evidence_.runs[run].reach > 0 : use.receives;
      const bool held_back = is_held_back(run, kind);
      lineup_.use(use.part, run, held_back ? no_say : 2 * said_.test[run] + (apart ? 1 : 0));
      if (!held_back) uses_[use.part].push_back(run);
    }
  }

  std::vector<int> open_runs(int part) const {
    return those_that(explains_.at(part), [&](int run) { return !settled_[run]; });
  }

  // It has a case of its own: it explains what the part does not, or just as much and lies
  // elsewhere.
  bool is_rival(int other, int part, const std::vector<int>& open) const {
    std::size_t shared = 0;
    for (const int run : explains_.at(other)) {
      if (settled_[run]) continue;
      if (!std::ranges::binary_search(open, run)) return true;
      ++shared;
    }
    return shared == open.size() && evidence_.parts[other].owner != evidence_.parts[part].owner;
  }

  // Only its rivals' absence from a run makes that run a proof. It takes two, with different
  // partners, or one that the host ran alone.
  bool is_proven(int part, const std::vector<int>& open) const {
    const bool is_device = evidence_.parts[part].part.kind == ClusterPartKind::device;
    std::map<int, bool> rivals{{part, false}};
    std::set<std::vector<int>> proofs;
    for (const int run : open) {
      const bool is_contested = std::ranges::any_of(suspects_.at(run), [&](int other) {
        if (!rivals.contains(other)) rivals[other] = is_rival(other, part, open);
        return rivals[other];
      });
      if (is_contested) continue;
      const RunPath& path = evidence_.paths[run];
      proofs.insert(is_device ? path.ends : path.hosts);
      if (path.hosts.size() == 1 || proofs.size() > 1) return true;
    }
    return false;
  }

  // One conviction may take a rival's case from it, so the picks are heard until none is added.
  template <typename Allowed>
  std::vector<Conviction> convict(Allowed allowed) {
    settled_.assign(said_.trials.size(), false);
    std::vector<Conviction> convictions;
    for (bool added = true; std::exchange(added, false);) {
      for (const Pick& pick : picks_) {
        std::vector<int> open = open_runs(pick.id);
        if (!allowed(pick.id) || !is_proven(pick.id, open)) continue;
        for (const int run : open) settled_[run] = true;
        convictions.push_back({pick.id, std::move(open)});
        added = true;
      }
    }
    return convictions;
  }

  std::vector<Tie> ties() {
    std::vector<Tie> found;
    for (const Pick& pick : picks_) {
      if (evidence_.parts[pick.id].part.kind <= ClusterPartKind::device) continue;
      Tie tie{{pick.id}, open_runs(pick.id)};
      if (evidence_.pairs_among(tie.runs) < 2) continue;
      for (const int other : suspects_.at(tie.runs.front())) {
        const PartRecord &ours = evidence_.parts[pick.id], &theirs = evidence_.parts[other];
        const auto has_its_owner = [&](int part) {
          return evidence_.parts[part].owner == theirs.owner;
        };
        if (theirs.part.kind == ours.part.kind && std::ranges::none_of(tie.parts, has_its_owner) &&
            open_runs(other) == tie.runs)
          tie.parts.push_back(other);
      }
      if (tie.parts.size() < 2) continue;
      for (const int run : tie.runs) settled_[run] = true;
      found.push_back(std::move(tie));
    }
    return found;
  }

  // The share of the runs that are bad, among those that no conviction explains.
  std::map<int, double> background_rates() const {
    std::map<int, std::pair<int, int>> counts;
    for (int run = 0; run < count_of(said_.trials); ++run) {
      if (said_.test[run] < 0) continue;
      auto& [bad, all] = counts[said_.background[run]];
      bad += said_.trials[run].bad && !settled_[run] ? 1 : 0;
      all += settled_[run] ? 0 : 1;
    }
    std::map<int, double> rates;
    for (const auto& [background, count] : counts)
      rates[background] = count.first / std::max(1.0, static_cast<double>(count.second));
    return rates;
  }

  // A bound on how many parts like this one would have as many bad pairs by chance alone.
  double chance_of(const Conviction& conviction, const std::map<int, double>& rates) const {
    std::map<std::vector<int>, double> pairs;
    for (const int run : conviction.runs) {
      if (evidence_.paths[run].hosts.size() == 1) return 0;
      const double rate = rates.at(said_.background[run]);
      double& least = pairs.try_emplace(evidence_.paths[run].hosts, rate).first->second;
      least = std::min(least, rate);
    }
    const int tried = evidence_.pairs_among(uses_[conviction.part]);
    double logarithm = std::log(kinds_.at(evidence_.parts[conviction.part].part.kind));
    int taken = 0;
    for (const auto& [hosts, rate] : pairs) {
      if (rate <= 0) return 0;
      logarithm += std::log(rate * (tried - taken) / (taken + 1));
      ++taken;
    }
    return std::exp(logarithm);
  }

  const Evidence& evidence_;
  Testimony said_;
  Lineup lineup_;  // Its ids are the positions of the parts.
  std::vector<std::vector<int>> uses_;
  std::map<int, std::vector<int>> explains_;  // by part
  std::map<int, std::vector<int>> suspects_;  // by run
  std::vector<Pick> picks_;
  std::vector<bool> settled_;
  std::map<ClusterPartKind, int> kinds_;
};

}  // namespace

Inquest hold_inquest(const Evidence& evidence, RunStanding charge) {
  if (evidence.runs_that_are(charge).empty()) return {};
  return Court(evidence, charge == RunStanding::slow ? testimony_of_speed(evidence)
                                                     : testimony_of_crashes(evidence))
      .sit();
}

}  // namespace gputopo::diagnose
