// The findings of check_hosts, in words.

#include <fmt/format.h>

#include <set>

#include "base/collections.hpp"
#include "base/hostlist.hpp"
#include "base/text.hpp"
#include "diagnose/hosts/evidence.hpp"

namespace gputopo::diagnose {
namespace {

constexpr int most_runs_named = 8;

Message retest_step(const Evidence& evidence) {
  return say("'gputopo pairs' with {} prints the tests that would settle it", Option::after) +
         (evidence.has_network ? "" : say("; with {}, a switch can be blamed", Option::network));
}

std::string name_of_end(const HostEnd& end) {
  return end.device.empty() ? end.host : fmt::format("{} ({})", end.host, end.device);
}

std::string ends_in_words(const HostRun& run) {
  std::vector<std::string> names;
  for (const HostEnd& end : run.ends) names.push_back(name_of_end(end));
  if (names.size() == 2) return join(names, run.one_way ? " to " : " with ");
  return some_names(names, most_runs_named);
}

// It names the run, and holds nobody at fault.
Blame blame_run(const HostRun& run) {
  std::vector<std::string> keys, hosts;
  for (const HostEnd& end : run.ends) {
    if (count_of(keys) == most_runs_named) break;
    keys.push_back(as_key(end.host) + (end.device.empty() ? "" : "@" + as_key(end.device)));
    hosts.push_back(end.host);
  }
  std::ranges::sort(keys);
  return {join(keys, "+"), join(hosts, " with ")};
}

// Runs of one pair on several rails must not read alike.
Blame blame_run_on_its_rail(const HostRun& run) {
  Blame blamed = blame_run(run);
  const std::string& device = run.ends.front().device;
  if (!device.empty() && device == run.ends.back().device) blamed.name += " on " + device;
  return blamed;
}

std::string shortfall_in_words(const JudgedRun& run) {
  return fmt::format("{} {} in {}, where similar runs {} {}", figure(run.value.value_or(0)),
                     name_of(run.unit), in_quotes(run.test),
                     run.unit == Unit::gbps ? "reach" : "take", figure(run.usual.value_or(0)));
}

// The middle one, and a bandwidth before a latency.
int witness_among(const Evidence& evidence, std::vector<int> runs) {
  const auto is_bandwidth = [&](int run) { return evidence.runs[run].unit == Unit::gbps; };
  if (std::ranges::any_of(runs, is_bandwidth)) runs = those_that(runs, is_bandwidth);
  std::ranges::stable_sort(runs, {}, [&](int run) {
    return evidence.runs[run].value.value_or(0) / evidence.runs[run].usual.value_or(1);
  });
  return runs[runs.size() / 2];
}

std::vector<std::vector<int>> by_ends(const Evidence& evidence, const std::vector<int>& runs) {
  std::vector<std::vector<int>> groups;
  std::map<std::vector<int>, std::size_t> places;
  for (const int run : runs) {
    const auto [place, is_new] = places.try_emplace(evidence.paths[run].ends, groups.size());
    if (is_new) groups.emplace_back();
    groups[place->second].push_back(run);
  }
  return groups;
}

Message next_step_for(const Evidence& evidence, const ClusterPart& part, const HostRun& run) {
  if (part.kind == ClusterPartKind::switches && !evidence.has_network)
    return say("it may be a switch, or each of those hosts; {} tells which", Option::network);
  if (run.ends.size() == 1) return "run 'gputopo check' and 'gputopo measure' on it";
  switch (part.kind) {
    case ClusterPartKind::host:
      return "run 'gputopo check' on it, and see the rates and error counts of its ports";
    case ClusterPartKind::device:
      return "check its slot, and the NIC with its cable and leaf port, which no pair test tells "
             "apart";
    case ClusterPartKind::switches: return "check the state, load and error counts of its ports";
    case ClusterPartKind::uplinks: break;
  }
  return "check the number, rates and error counts of those cables, and the routing over them";
}

void report_conviction(const Evidence& evidence, const Conviction& conviction, Rule rule) {
  const PartRecord& record = evidence.parts[conviction.part];
  const JudgedRun& witness = evidence.runs[witness_among(evidence, conviction.runs)];
  std::string message = fmt::format("{} {} slow: ", record.part.name,
                                    record.part.kind == ClusterPartKind::uplinks ? "are" : "is");
  if (witness.ends.size() > 1) message += ends_in_words(witness) + " gives ";
  message += shortfall_in_words(witness);
  if (conviction.runs.size() > 1)
    message += "; that explains " + counted(count_of(conviction.runs), "slow run");
  rule.for_many("parts are slow")
      .add(witness.unit == Unit::gbps ? Status::fail : Status::warn, record.suspect,
           printable(message), next_step_for(evidence, record.part, witness));
}

std::string suspects_in_words(const Evidence& evidence, const std::vector<int>& parts) {
  std::vector<std::string> names;
  std::set<std::string_view> owners;
  for (const int part : parts) {
    if (owners.insert(evidence.parts[part].owner).second)
      names.push_back(evidence.parts[part].part.name);
  }
  if (names.empty()) return "no part explains it, as each is fast in other runs";
  if (names.size() == 1) return "it may be " + names[0] + ", but the runs do not prove it";
  return "the runs cannot tell whether it is " +
         (count_of(names) > most_runs_named ? some_names(names) : join(names, " or "));
}

/// What makes a slow run that nobody is blamed for less than a failure.
class Excuses {
 public:
  Excuses(const Evidence& evidence, const Inquest& inquest) : evidence_(evidence) {
    for (const auto& [run, suspects] : inquest.suspects) {
      ++unexplained_[evidence.like_of[run]];
      without_suspect_[evidence.like_of[run]] += suspects.empty() ? 1 : 0;
    }
    for (const int run : evidence.runs_that_are(RunStanding::healthy))
      healthy_.emplace(evidence.like_of[run], evidence.runs[run].ends);
  }

  /// The excuse, and the next step.
  std::optional<std::pair<std::string, Message>> of(int run) const {
    const int like = evidence_.like_of[run];
    if (healthy_.contains({like, evidence_.runs[run].ends})) {
      return std::pair("it was fast another time, so the cause comes and goes",
                       "see the error counts on its path, and what else ran there");
    }
    if (2 * unexplained_.at(like) >= count_of(evidence_.likes[like].runs) &&
        2 * without_suspect_.at(like) > unexplained_.at(like)) {
      return std::pair(
          "so are half of all, between hosts that are fast otherwise, as where uplinks "
          "are narrow by design",
          evidence_.has_network ? Message("check the routing, and the uplinks")
                                : say("{} tells the paths apart", Option::network));
    }
    return std::nullopt;
  }

 private:
  const Evidence& evidence_;
  std::map<int, int> unexplained_, without_suspect_;  // by like
  std::set<std::pair<int, std::vector<HostEnd>>> healthy_;
};

void report_unexplained(const Evidence& evidence, const Inquest& inquest, Rule rule) {
  if (inquest.unexplained.empty()) return;
  const Excuses excuses(evidence, inquest);
  for (const std::vector<int>& runs : by_ends(evidence, inquest.unexplained)) {
    const auto grave = those_that(runs, [&](int run) { return !excuses.of(run); });
    const int at = witness_among(evidence, grave.empty() ? runs : grave);
    const JudgedRun& witness = evidence.runs[at];
    const auto [why, next_step] = excuses.of(at).value_or(
        std::pair(suspects_in_words(evidence, inquest.suspects.at(at)), retest_step(evidence)));
    rule.for_many("runs are slow, and nobody is blamed for them")
        .add(grave.empty() || witness.unit != Unit::gbps ? Status::warn : Status::fail,
             blame_run_on_its_rail(witness),
             printable(fmt::format("{} is slow: {}; {}", ends_in_words(witness),
                                   shortfall_in_words(witness), why)),
             next_step);
  }
}

// `n1 is in 3 of them, n2 in 2`. Many runs of one pair do not make its hosts recur.
std::string recurring_hosts(const Evidence& evidence, const std::vector<int>& runs) {
  std::map<std::string, std::vector<int>> runs_of;
  for (const int run : runs) {
    for (const HostEnd& end : evidence.runs[run].ends) runs_of[end.host].push_back(run);
  }
  std::vector<std::pair<std::string, int>> hosts;
  for (const auto& [host, own] : runs_of) {
    if (evidence.pairs_among(own) > 1) hosts.emplace_back(host, count_of(own));
  }
  std::ranges::stable_sort(hosts, std::greater{}, [](const auto& each) { return each.second; });
  std::vector<std::string> words;
  words.reserve(hosts.size());
  for (const auto& [host, count] : hosts) {
    words.push_back(words.empty() ? fmt::format("{} is in {} of them", host, count)
                                  : fmt::format("{} in {}", host, count));
  }
  return words.empty() ? "no host recurs with another partner" : some_names(words, most_runs_named);
}

std::string crashes_in_words(const Evidence& evidence, const std::vector<int>& runs) {
  std::vector<std::string> names;
  std::set<std::vector<int>> named;
  bool wrong_bytes = false;
  for (const int run : runs) {
    if (named.insert(evidence.paths[run].hosts).second)
      names.push_back(blame_run(evidence.runs[run]).name);
    wrong_bytes = wrong_bytes || evidence.runs[run].outcome == Outcome::wrong_bytes;
  }
  return fmt::format("{} did not finish{}: {}", counted(count_of(runs), "run"),
                     wrong_bytes ? " or gave wrong data" : "", some_names(names, most_runs_named));
}

void report_ties(const Evidence& evidence, const Inquest& inquest, std::string_view happened,
                 Rule rule) {
  for (const Tie& tie : inquest.ties) {
    std::vector<std::string> keys, names;
    for (const int part : tie.parts) {
      keys.push_back(evidence.parts[part].suspect.key);
      names.push_back(evidence.parts[part].part.name);
    }
    rule.add(
        Status::fail, {join(keys, "+"), join(names, " or ")},
        printable(fmt::format("{} {}, and all cross both {}, so they cannot tell which is at fault",
                              counted(count_of(tie.runs), "run"), happened, join(names, " and "))),
        "test each against hosts below a third switch, or compare their ports' rates and errors");
  }
}

void report_uneven(const Evidence& evidence, const Like& like, Rule rule) {
  const JudgedRun& first = evidence.runs[like.runs.front()];
  if (!like.outpaced_by || first.unit != Unit::gbps) return;
  rule.add(Status::warn, {},
           printable(fmt::format("most runs of {}{} reach {} GB/s, where {} is possible; they may "
                                 "all be slow, or differ by design",
                                 in_quotes(first.test), first.reach > 0 ? " between domains" : "",
                                 figure(like.usual), figure(*like.outpaced_by))),
           first.reach > 0
               ? Message("check the routing, and other load on the uplinks")
               : say("see what sets the fast runs apart; {} tells the paths", Option::network));
}

}  // namespace

void report_slow_runs(const Evidence& evidence, const Inquest& inquest, Findings& findings) {
  for (const Conviction& conviction : inquest.convictions)
    report_conviction(evidence, conviction, findings.rule("hosts-slow"));
  report_ties(evidence, inquest, "are slow", findings.rule("hosts-slow-run"));
  report_unexplained(evidence, inquest, findings.rule("hosts-slow-run"));
  if (const std::string trait = common_trait(evidence, inquest.unexplained); !trait.empty()) {
    findings.rule("hosts-lead")
        .add(Status::warn, {}, printable(trait + "; that is a lead, and no proof"),
             retest_step(evidence));
  }
  for (const Like& like : evidence.likes)
    report_uneven(evidence, like, findings.rule("hosts-uneven"));
}

void report_unfinished_runs(const Evidence& evidence, const Inquest& inquest, Findings& findings) {
  const Rule rule = findings.rule("hosts-unfinished");
  for (const Conviction& conviction : inquest.convictions) {
    const PartRecord& record = evidence.parts[conviction.part];
    rule.for_many("parts make runs fail")
        .add(Status::fail, record.suspect,
             printable(fmt::format("with {}, {}", record.part.name,
                                   crashes_in_words(evidence, conviction.runs))),
             "read the first error in those runs' logs");
  }
  report_ties(evidence, inquest, "did not finish", rule);
  const std::vector<int>& rest = inquest.unexplained;
  if (rest.empty()) return;
  std::string message = crashes_in_words(evidence, rest);
  if (evidence.pairs_among(rest) > 1) message += "; " + recurring_hosts(evidence, rest);
  rule.add(Status::fail, {}, printable(message), retest_step(evidence));
}

}  // namespace gputopo::diagnose
