#include <array>
#include <set>

#include "base/collections.hpp"
#include "base/text.hpp"
#include "diagnose/hosts/evidence.hpp"
#include "gputopo/error.hpp"

namespace gputopo {
namespace {

using diagnose::Evidence;
using diagnose::Inquest;

// Their one file, or the folder that holds them all.
std::string source_of(const std::vector<JudgedRun>& runs) {
  std::string_view common = runs.front().source;
  std::set<std::string_view> sources;
  for (const JudgedRun& run : runs) {
    common = common.substr(0, std::ranges::mismatch(common, run.source).in1 - common.begin());
    sources.insert(run.source);
  }
  if (sources.size() == 1) return std::string(common);
  const auto slash = common.rfind('/');
  if (slash == std::string_view::npos || slash == 0) return counted(count_of(sources), "result");
  return std::string(common.substr(0, slash));
}

// One tool prints a host's DNS domain, and another cuts it off.
void spell_hosts_alike(std::vector<HostRun>& runs) {
  std::set<std::string> names;
  for (const HostRun& run : runs) {
    for (const HostEnd& end : run.ends) names.insert(end.host);
  }
  for (HostRun& run : runs) {
    for (HostEnd& end : run.ends) {
      const std::size_t dot = end.host.find('.');
      if (dot != std::string::npos && names.contains(end.host.substr(0, dot))) end.host.resize(dot);
    }
  }
}

void add_parts(const Inquest& inquest, Evidence& evidence, HostVerdict& verdict) {
  for (const diagnose::Conviction& conviction : inquest.convictions) {
    for (const int run : conviction.runs) evidence.runs[run].blamed = count_of(verdict.blamed);
    verdict.blamed.push_back(evidence.parts[conviction.part].part);
  }
  std::set<int> suspects;
  for (const auto& [run, parts] : inquest.suspects) suspects.insert(parts.begin(), parts.end());
  for (const diagnose::Tie& tie : inquest.ties) suspects.insert(tie.parts.begin(), tie.parts.end());
  for (const int part : suspects) verdict.in_doubt.push_back(evidence.parts[part].part);
}

}  // namespace

std::string_view name_of(RunStanding standing) {
  return std::array{"unjudged", "healthy", "slow", "unfinished"}.at(static_cast<int>(standing));
}

std::string_view name_of(ClusterPartKind kind) {
  return std::array{"host", "device", "switches", "uplinks"}.at(static_cast<int>(kind));
}

HostVerdict check_hosts(std::vector<HostRun> runs, const std::optional<Network>& network) {
  if (runs.empty()) return {};
  spell_hosts_alike(runs);
  Evidence evidence;
  evidence.runs.reserve(runs.size());
  for (HostRun& run : runs) {
    if (run.ends.empty()) throw InputError("a run of " + in_quotes(run.test) + " has no host");
    evidence.runs.push_back({std::move(run)});
  }
  runs = {};
  place_runs(evidence, network ? &*network : nullptr);
  judge_runs(evidence);
  Inquest slow = hold_inquest(evidence, RunStanding::slow);
  Inquest unfinished = hold_inquest(evidence, RunStanding::unfinished);
  join_neighbours(evidence, slow);
  join_neighbours(evidence, unfinished);
  diagnose::Findings findings(source_of(evidence.runs));
  report_slow_runs(evidence, slow, findings);
  report_unfinished_runs(evidence, unfinished, findings);
  report_comparison(evidence, findings);
  HostVerdict verdict{.findings = std::move(findings).take()};
  add_parts(slow, evidence, verdict);
  add_parts(unfinished, evidence, verdict);
  verdict.runs = std::move(evidence.runs);
  return verdict;
}

void add_host_findings(const HostVerdict& verdict, std::vector<Finding>& findings) {
  std::set<std::string_view> compared;
  for (const JudgedRun& run : verdict.runs) {
    if (run.usual) compared.insert(run.source);
  }
  const auto has_own_finding = [&](const JudgedRun& run) {
    return run.standing != RunStanding::unfinished ||
           std::ranges::any_of(findings, [&](const Finding& each) {
             return each.status == Status::fail && each.source == run.source;
           });
  };
  // The rules of a lone sweep have said all that there is to say of it.
  if (compared.empty() && !findings.empty() &&
      std::ranges::all_of(verdict.runs, [&](const JudgedRun& run) {
        return run.source == verdict.runs.front().source && has_own_finding(run);
      }))
    return;
  std::erase_if(findings, [&](const Finding& each) {
    const bool lacks_a_model =
        each.rule == "collective" || each.rule == "pair-sweep" || each.rule == "measured-route";
    return lacks_a_model && each.status == Status::unchecked && compared.contains(each.source);
  });
  findings.insert(findings.begin(), verdict.findings.begin(), verdict.findings.end());
}

}  // namespace gputopo
