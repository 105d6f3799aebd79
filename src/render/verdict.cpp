#include "render/verdict.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/collections.hpp"
#include "base/hostlist.hpp"
#include "base/text.hpp"
#include "render/findings.hpp"
#include "render/hosts.hpp"

namespace gputopo {
namespace {

// `NCCL 2.26.2, 16 ranks: NET/IB and P2P, with GPUDirect RDMA`
std::string job_in_short(const JobFacts& job) {
  std::string text = job.version.empty() ? "NCCL" : "NCCL " + job.version;
  if (job.ranks) text += ", " + counted(*job.ranks, "rank");
  if (job.transports.empty()) return text + ", no transport shown";
  text += ", via " + join(job.transports, " and ");
  if (job.gdr) text += *job.gdr ? ", with GPUDirect RDMA" : ", without GPUDirect RDMA";
  return text;
}

std::string format_job(const JobFacts& job, bool all) {
  constexpr int most_named = 8;
  std::string text = "\nJob: " + printable(job_in_short(job)) + "\n";
  const auto add_list = [&](std::string_view label, const std::vector<std::string>& names) {
    if (names.empty()) return;
    text += fmt::format("  {:<9} {}\n", label,
                        printable(all ? join(names, ", ") : some_names(names, most_named)));
  };
  std::vector<std::string> settings;
  for (const auto& [name, value] : job.settings) settings.push_back(name + "=" + value);
  add_list("Log:", {job.name});
  add_list("Hosts:", job.hosts);
  add_list("NICs:", job.nics);
  add_list("Settings:", settings);
  return text;
}

// The rarest first, since those are the odd ones.
std::string format_many_jobs(const std::vector<JobFacts>& jobs, Spelling spelling) {
  constexpr std::size_t most_kinds = 12;
  std::map<std::string, std::vector<std::string>> names;
  for (const JobFacts& job : jobs) names[job_in_short(job)].push_back(job.name);
  std::vector<std::pair<std::string, std::vector<std::string>>> kinds(names.begin(), names.end());
  std::ranges::stable_sort(kinds, {}, [](const auto& kind) { return kind.second.size(); });
  std::string text =
      fmt::format("\n{} jobs; {} lists them:\n", jobs.size(), spelling({Option::all}));
  for (std::size_t at = 0; at < std::min(kinds.size(), most_kinds); ++at) {
    const auto& [kind, own] = kinds[at];
    text += fmt::format("  {} with {}: {}\n", own.size(), printable(kind),
                        printable(some_names(own, 2)));
  }
  if (kinds.size() > most_kinds) text += fmt::format("  and {} more\n", kinds.size() - most_kinds);
  return text;
}

Json logged_error_json(const LoggedError& error) {
  return Json::object({{"source", error.source},
                       {"line", error.line},
                       {"text", error.text},
                       {"host", Json::text_or_null(error.host)},
                       {"nic", Json::text_or_null(error.nic)},
                       {"peer", Json::text_or_null(error.peer)}});
}

Json job_json(const JobFacts& job) {
  std::map<std::string, std::vector<std::string>> values;
  for (const auto& [name, value] : job.settings) values[name].push_back(value);
  return Json::object({{"name", job.name},
                       {"sources", job.sources},
                       {"version", Json::text_or_null(job.version)},
                       {"ranks", job.ranks},
                       {"hosts", job.hosts},
                       {"transports", job.transports},
                       {"gdr", job.gdr},
                       {"nics", job.nics},
                       {"settings", Json::object({values.begin(), values.end()})},
                       {"error", job.error ? logged_error_json(*job.error) : Json()}});
}

}  // namespace

std::string format_verdict(const Verdict& verdict, bool all, Spelling spelling) {
  constexpr std::size_t most_jobs_in_full = 4;
  std::string text = format_findings(verdict.findings, verdict.groups, all, spelling);
  if (!all && verdict.jobs.size() > most_jobs_in_full) {
    return text + format_many_jobs(verdict.jobs, spelling);
  }
  for (const JobFacts& job : verdict.jobs) text += format_job(job, all);
  return text;
}

Json to_json(const Verdict& verdict) {
  Json jobs = Json::array();
  for (const JobFacts& job : verdict.jobs) jobs.push(job_json(job));
  Json whole = to_json(verdict.findings);
  whole.add("groups", to_json(verdict.groups)).add("jobs", std::move(jobs));
  whole.add("runs", to_json(verdict.hosts));
  return whole;
}

}  // namespace gputopo
