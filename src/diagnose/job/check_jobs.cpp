#include <fmt/format.h>

#include <map>
#include <set>
#include <tuple>

#include "base/collections.hpp"
#include "base/hostlist.hpp"
#include "base/message.hpp"
#include "base/text.hpp"
#include "diagnose/job/job_view.hpp"

namespace gputopo {
namespace diagnose {
namespace {

std::string commonest_version(const JobView& job) {
  std::map<std::string, int> counts;
  for (const JobLog* log : job.files) {
    counts.try_emplace(log->version);
    for (const LoggedProcess& process : log->processes) ++counts[process.version];
  }
  counts.erase("");
  const auto most = std::ranges::max_element(counts, {}, [](auto& each) { return each.second; });
  return most == counts.end() ? "" : most->first;
}

std::vector<std::string> transports_of(const JobView& job) {
  std::set<std::string> transports;
  for (const JobHost& host : job.hosts) {
    for (const LoggedProcess* process : host.processes) {
      for (const LoggedPath& path : process->paths) transports.insert(path.transport());
    }
  }
  return {transports.begin(), transports.end()};
}

JobFacts facts_of(const JobView& view) {
  JobFacts job{.version = commonest_version(view),
               .transports = transports_of(view),
               .error = first_error(view)};
  for (const JobLog* log : view.files) job.sources.push_back(log->source);
  job.name = job.sources.front();
  if (job.sources.size() > 1) job.name += fmt::format(" and {} more", job.sources.size() - 1);
  if (view.ranks > 0) job.ranks = view.ranks;
  for (const JobHost& host : view.hosts) {
    job.hosts.push_back(host.name);
    append(job.nics, host.nics);
    append(job.settings, host.settings);
    if (host.uses_gdr && !job.gdr) job.gdr = true;
    if (host.stages || host.uses_sockets) job.gdr = false;
  }
  job.nics = distinct_names(std::move(job.nics));
  job.settings = sorted_unique(std::move(job.settings));
  return job;
}

void check_carriers_shown(const JobView& view, const JobFacts& job, Rule rule) {
  if (!job.transports.empty()) {
    rule.else_pass("traffic goes via " + printable(join(job.transports, " and ")));
  } else if (view.ranks == 1) {
    rule.else_pass("a job of one rank has no traffic");
  } else if (std::ranges::none_of(view.files, &JobLog::beside_result)) {
    rule.else_unchecked("no line shows what carried the traffic",
                        "run the job with NCCL_DEBUG=INFO, and with INIT in any NCCL_DEBUG_SUBSYS");
  }
}

std::vector<Finding> findings_of(const JobView& view, const JobFacts& job) {
  Findings findings(job.name);
  check_carriers_shown(view, job, findings.rule("nccl-transport"));
  check_job_errors(view, findings.rule("nccl-error"));
  check_transports(view, findings);
  check_job_settings(view, findings);
  check_odd_ranks(view, findings.rule("nccl-differs"));
  return std::move(findings).take();
}

// Says once what many jobs share, as the runs between pairs of a cluster do.
class SharedFindings {
 public:
  void add(Finding finding) {
    const auto [place, is_new] =
        places_.try_emplace({finding.id, finding.status, finding.hosts}, firsts_.size());
    if (is_new) firsts_.emplace_back(std::move(finding), 0);
    ++firsts_[place->second].second;
  }

  std::vector<Finding> take(std::size_t jobs) && {
    std::vector<Finding> findings;
    for (auto& [finding, count] : firsts_) {
      if (count > 1) {
        finding.message =
            say("in {} of {} jobs, such as this one: {}", count, jobs, finding.message);
      }
      findings.push_back(std::move(finding));
    }
    return findings;
  }

 private:
  std::map<std::tuple<std::string, Status, std::vector<std::string>>, std::size_t> places_;
  std::vector<std::pair<Finding, int>> firsts_;
};

}  // namespace
}  // namespace diagnose

CheckedJobs check_jobs(const std::vector<JobLog>& logs, const std::optional<Topology>& node) {
  constexpr std::size_t most_jobs_apart = 12;
  std::vector<diagnose::JobFiles> jobs = diagnose::sort_into_jobs(logs);
  CheckedJobs checked;
  diagnose::SharedFindings shared;
  for (diagnose::JobFiles& files : jobs) {
    const diagnose::JobView view(std::move(files), node ? &*node : nullptr);
    JobFacts job = diagnose::facts_of(view);
    std::vector<Finding> findings = diagnose::findings_of(view, job);
    if (findings.empty()) continue;  // a result with a stray line of NCCL
    checked.jobs.push_back(std::move(job));
    for (Finding& finding : findings) {
      if (jobs.size() > most_jobs_apart) {
        shared.add(std::move(finding));
      } else {
        checked.findings.push_back(std::move(finding));
      }
    }
  }
  append(checked.findings, std::move(shared).take(checked.jobs.size()));
  return checked;
}

}  // namespace gputopo
