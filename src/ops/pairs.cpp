#include "gputopo/ops/pairs.hpp"

#include <set>

#include "base/collections.hpp"
#include "gputopo/host_check.hpp"
#include "model/network/host_names.hpp"
#include "ops/job_network.hpp"
#include "ops/loading.hpp"

namespace gputopo::ops {
namespace {

/// The hosts that may be tested. Results may spell their names otherwise.
class Roster {
 public:
  explicit Roster(const std::vector<std::string>& hosts) : hosts_(hosts.begin(), hosts.end()) {
    for (const std::string& host : hosts) by_short_name_.emplace(short_host_name(host), host);
  }

  std::optional<HostEnd> find(HostEnd end) const {
    if (hosts_.contains(end.host)) return end;
    const auto alike = by_short_name_.find(short_host_name(end.host));
    if (alike == by_short_name_.end()) return std::nullopt;
    return HostEnd{alike->second, std::move(end.device)};
  }

 private:
  std::set<std::string> hosts_;
  std::map<std::string, std::string> by_short_name_;
};

bool went_badly(const JudgedRun& run) { return run.standing >= RunStanding::slow; }

// The ends that send in a bad run which nobody is blamed for. A run both ways has two.
std::set<HostEnd> doubtful_senders(const HostVerdict& verdict) {
  std::set<HostEnd> senders;
  for (const JudgedRun& run : verdict.runs) {
    if (!went_badly(run) || run.blamed) continue;
    for (const HostEnd& end : std::span(run.ends).first(run.one_way ? 1 : run.ends.size()))
      senders.insert({end, {end.host}});
  }
  return senders;
}

void add_suspects(const HostVerdict& verdict, const Roster& roster, Retest& retest) {
  const std::set<HostEnd> senders = doubtful_senders(verdict);
  for (const ClusterPart& part : verdict.in_doubt) {
    const bool in_host = part.kind <= ClusterPartKind::device;
    const auto leaving =
        part.kind == ClusterPartKind::uplinks ? std::optional(part.tier) : std::nullopt;
    for (const HostEnd& end : part.ends) {
      if (const auto listed = roster.find(end))
        retest.doubts.push_back({*listed, leaving, in_host && !senders.contains(end)});
    }
  }
}

// A bad run with no suspect may have been chance, which only the same run can tell.
void add_repeats(const HostVerdict& verdict, const Roster& roster, Retest& retest) {
  std::set<HostEnd> suspects;
  for (const ClusterPart& part : verdict.in_doubt)
    suspects.insert(part.ends.begin(), part.ends.end());
  std::map<std::pair<std::string_view, std::vector<HostEnd>>, int> times;
  for (const JudgedRun& run : verdict.runs) ++times[{run.test, run.ends}];
  for (const JudgedRun& run : verdict.runs) {
    const auto is_suspect = [&](const HostEnd& end) {
      return suspects.contains(end) || suspects.contains({end.host});
    };
    if (!went_badly(run) || run.blamed || run.ends.size() != 2 ||
        std::ranges::any_of(run.ends, is_suspect) || times[{run.test, run.ends}] > 1)
      continue;
    const auto a = roster.find(run.ends[0]), b = roster.find(run.ends[1]);
    if (a && b) retest.again.emplace_back(*a, *b);
  }
  retest.again = sorted_unique(std::move(retest.again));
}

// A host is in doubt too if it has not run, or only with partners that are to blame.
void add_sound_and_untried(const HostVerdict& verdict, const std::vector<std::string>& hosts,
                           const Roster& roster, Retest& retest) {
  std::set<std::string> tried, at_fault;
  for (const ClusterPart& part : verdict.blamed) {
    for (const HostEnd& end : part.ends) {
      if (const auto listed = roster.find(end)) at_fault.insert(listed->host);
    }
  }
  for (const JudgedRun& run : verdict.runs) {
    std::vector<HostEnd> ends;
    for (const HostEnd& end : run.ends) {
      if (const auto listed = roster.find(end)) ends.push_back(*listed);
    }
    if (run.ends.size() < 2) continue;
    if (ends.size() == 2) retest.met.push_back({ends[0].host, ends[1].host, !went_badly(run)});
    for (const HostEnd& end : ends) {
      if (!run.blamed && run.outcome != Outcome::missing) tried.insert(end.host);
      if (run.standing == RunStanding::healthy && !at_fault.contains(end.host))
        retest.sound.push_back(end);
    }
  }
  for (const std::string& host : hosts) {
    if (!tried.contains(host) && !at_fault.contains(host)) retest.doubts.push_back({{host}});
  }
}

// Runs that all have one host at an end cannot show that host's faults.
bool has_a_hub(const std::vector<HostRun>& runs) {
  const auto is_in_all = [&](const HostEnd& hub) {
    return std::ranges::all_of(runs, [&](const HostRun& run) {
      return std::ranges::count(run.ends, hub.host, &HostEnd::host) > 0;
    });
  };
  return std::ranges::any_of(runs.front().ends, is_in_all);
}

std::vector<HostRun> runs_in(const std::vector<ResultSource>& sources, Messages& warnings) {
  std::vector<HostRun> runs;
  for (const ResultSource& source : sources) {
    for (const Measurement& result : load_results(source, warnings))
      append(runs, host_runs(result));
  }
  if (!sources.empty() && runs.empty())
    throw InputError(
        say("{} holds no run on named hosts; give the logs of pair tests", Option::after));
  return runs;
}

std::vector<std::string> default_hosts(const std::vector<HostRun>& runs,
                                       const std::optional<Network>& network) {
  std::vector<std::string> hosts;
  for (const HostRun& run : runs) {
    for (const HostEnd& end : run.ends) hosts.push_back(end.host);
  }
  if (!runs.empty()) return sorted_unique(std::move(hosts));
  if (!network) {
    throw InputError(say("no hosts are named; give {} or {}, or run it inside a Slurm job",
                         Option::among, Option::network));
  }
  for (int host = 0; host < count_of(network->cabling().hosts); ++host) {
    const NetworkHost& each = network->cabling().hosts[host];
    if (each.role == HostRole::compute && network->domain_of(host)) hosts.push_back(each.name);
  }
  if (hosts.size() < 2 && network->cabling().unnamed_ports() > 0)
    throw Unavailable(say("the network's ports do not name their hosts; give {}", Option::names));
  return hosts;
}

}  // namespace

PairPlan choose_pairs(const PairsRequest& request) {
  if (request.all && !request.after.empty())
    throw InputError(say("{} contradicts {}; drop one", Option::all, Option::after));
  const auto among = hosts_to_choose_from(request.among, request.environment);
  Messages warnings;
  const std::optional<Network> network =
      network_if_any(request.network, request.environment, warnings);
  std::vector<HostRun> runs = runs_in(request.after, warnings);
  std::vector<std::string> hosts = among ? *among : default_hosts(runs, network);
  if (request.exclude) {
    const Roster excluded(naming(Option::exclude, [&] { return hosts_in(*request.exclude); }));
    std::erase_if(hosts,
                  [&](const std::string& host) { return excluded.find({host}).has_value(); });
  }
  PairPlan plan;
  if (request.all) {
    plan = plan_all_pairs(hosts, network);
  } else if (request.after.empty() || (hosts.size() > 2 && has_a_hub(runs))) {
    plan = plan_pairs(hosts, network);
  } else {
    const HostVerdict verdict = check_hosts(std::move(runs), network);
    const Roster roster(hosts);
    Retest retest;
    add_suspects(verdict, roster, retest);
    add_repeats(verdict, roster, retest);
    add_sound_and_untried(verdict, hosts, roster, retest);
    plan = plan_retest(retest, network);
  }
  plan.warnings.insert(plan.warnings.begin(), warnings.begin(), warnings.end());
  return plan;
}

}  // namespace gputopo::ops
