// What the runs vouch for, and which hosts they leave unjudged.

#include <fmt/format.h>

#include <set>

#include "base/collections.hpp"
#include "base/hostlist.hpp"
#include "base/message.hpp"
#include "base/text.hpp"
#include "diagnose/hosts/evidence.hpp"

namespace gputopo::diagnose {
namespace {

std::string spread_in_words(const Evidence& evidence, const Like& like) {
  const JudgedRun& first = evidence.runs[like.runs.front()];
  const auto value_of = [&](int run) { return evidence.runs[run].value.value_or(0); };
  const auto [lowest, highest] = std::ranges::minmax(like.runs, {}, value_of);
  return fmt::format("{} of {}{} from {} to {} {}", counted(count_of(like.runs), "run"),
                     in_quotes(first.test),
                     first.reach > 0 ? fmt::format(" that leave tier {}", first.reach) : "",
                     figure(value_of(lowest)), figure(value_of(highest)), name_of(first.unit));
}

// A host is judged by a test only if some runs of it have that host and others do not.
void report_unjudged_hosts(const Evidence& evidence, Rule rule) {
  std::set<int> judged;
  std::map<int, int> a_run_of;
  for (const Like& like : evidence.likes) {
    std::map<int, int> runs_of;
    for (const int run : like.runs) {
      for (const int host : evidence.paths[run].hosts) {
        a_run_of.emplace(host, run);
        ++runs_of[host];
      }
    }
    for (const auto& [host, runs] : runs_of) {
      if (runs < count_of(like.runs)) judged.insert(host);
    }
  }
  std::erase_if(a_run_of, [&](const auto& each) { return judged.contains(each.first); });
  if (a_run_of.empty()) return;
  std::vector<std::string> names;
  names.reserve(a_run_of.size());
  for (const auto& [host, run] : a_run_of) names.push_back(evidence.parts[host].part.name);
  // Among many that were compared, it stands out, as with fewer ranks or another GPU.
  rule.add(
      2 * names.size() < judged.size() ? Status::warn : Status::unchecked, {},
      printable(fmt::format("there is nothing to compare {} with, since no run of {} is without {}",
                            some_names(names),
                            in_quotes(evidence.runs[a_run_of.begin()->second].test), names[0])),
      "run the same test, with as many ranks, on other hosts and pairs too");
}

}  // namespace

void report_comparison(const Evidence& evidence, Findings& findings) {
  std::vector<std::string> spreads;
  for (const Like& like : evidence.likes) {
    if (evidence.runs[like.runs.front()].usual) spreads.push_back(spread_in_words(evidence, like));
  }
  if (!spreads.empty() && evidence.runs_that_are(RunStanding::slow).empty()) {
    findings.rule("hosts-slow")
        .else_pass(printable("no run is slow against its like: " + some_names(spreads, 6)));
  }
  report_unjudged_hosts(evidence, findings.rule("hosts-alone"));
  if (evidence.unplaced.empty()) return;
  findings.rule("hosts-unplaced")
      .else_unchecked(
          printable(say("the network has no place for {}, so no switch is judged by the "
                        "runs there",
                        some_names(evidence.unplaced))),
          "give a network that has the hosts' own names");
}

}  // namespace gputopo::diagnose
