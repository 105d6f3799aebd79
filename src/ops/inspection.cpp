#include "gputopo/inspection.hpp"

#include <filesystem>
#include <set>

#include "base/collections.hpp"
#include "base/hostlist.hpp"
#include "base/message.hpp"
#include "base/text.hpp"
#include "diagnose/findings.hpp"
#include "formats/load.hpp"
#include "formats/results/host_runs.hpp"
#include "gputopo/error.hpp"
#include "gputopo/network_check.hpp"
#include "ops/fleet_sources.hpp"
#include "ops/job_logs.hpp"

namespace gputopo {
namespace {

bool is_a_source(const std::string& file, const LoadOptions& options) {
  std::error_code absent;
  if (!std::filesystem::is_regular_file(file, absent)) return false;
  try {
    load_node_or_result(file, options);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace

Inspection::Inspection(InspectionOptions options)
    : options_(std::move(options)), fleet_(options_.expected) {
  // Refuses a mistyped model once, and not as a fault of each file.
  if (!options_.load.gpu_model.empty()) topology_from({.hosts = {Host{}}}, "", options_.load);
}

void Inspection::add_node(const NodeEvidence& node) {
  fleet_.add(node);
  last_node_ = node.topology;
  ++nodes_;
}

void Inspection::add_unreadable(const std::string& source, const Message& reason) {
  fleet_.add_unreadable(source, reason);
}

void Inspection::add_result(Measurement result) {
  keep_runs(result);
  results_.push_back(std::move(result));
}

void Inspection::keep_runs(const Measurement& result) {
  append(runs_, host_runs(result));
  const auto is_of_a_pair = [](const Series& sweep) {
    return sweep.unit == Unit::gbps && sweep.collective.empty();
  };
  if (result.runs.empty() && result.matrices.empty() &&
      std::ranges::any_of(result.series, is_of_a_pair))
    unnamed_pairs_.push_back(result.name);
}

// One such log is judged alone, but several were meant to be compared.
std::vector<Finding> Inspection::unnamed_pair_findings() const {
  if (unnamed_pairs_.empty() || unnamed_pairs_.size() + runs_.size() < 2) return {};
  diagnose::Findings findings(unnamed_pairs_.front());
  findings.rule("hosts-unnamed")
      .add(Status::warn, {},
           say("no two hosts are in the name of {}, so {} not compared: {}",
               counted(count_of(unnamed_pairs_), "log"),
               unnamed_pairs_.size() > 1 ? "they are" : "it is",
               printable(some_names(unnamed_pairs_))),
           "name each log FROM,TO.log");
  return std::move(findings).take();
}

void Inspection::add_source(const std::string& source) {
  if (!is_fleet_folder(source)) return add_file(source, false);
  std::vector<std::string> files = sources_in_folder(source);
  if (!options_.passed_over.empty()) {
    std::erase_if(files, [&](const std::string& file) {
      std::error_code absent;
      if (!std::filesystem::equivalent(file, options_.passed_over, absent)) return false;
      if (!is_a_source(file, options_.load)) return true;
      throw InputError("the output would overwrite the input " + in_quotes(file) +
                       "; give another name");
    });
  }
  if (files.empty()) throw InputError(source + ": the folder is empty; save a node in it");
  for (const std::string& file : files) {
    if (options_.before_file) options_.before_file();
    add_file(file, true);
  }
}

void Inspection::add_file(const std::string& source, bool in_folder) {
  try {
    if (in_folder) require_plain_file(source);
    auto [node, result, job_log] = load_node_or_result(source, options_.load);
    if (node) add_node(*node);
    if (result && (node || in_folder)) keep_runs(*result);
    if (result && node) {
      judge_beside_node(*result, node->topology);
    } else if (result && in_folder) {  // It need not be of a node beside it.
      judge(*result, std::nullopt, of_folder_results_);
    } else if (result) {
      add_result(std::move(*result));
    }
    if (job_log) job_logs_.push_back(std::move(*job_log));
    ++files_read_;
  } catch (const InputError& error) {
    if (files_unread_++ == 0) first_error_ = error.message();
    if (dynamic_cast<const UnknownText*>(&error)) {
      if (auto crashed = result_of_unreadable(source)) return add_result(std::move(*crashed));
      unknown_texts_.push_back(source);
    }
    add_unreadable(source, error.message());
  }
}

void Inspection::judge(const Measurement& result, const std::optional<Topology>& node,
                       std::vector<Finding>& findings) const {
  const auto keep = [&](const std::vector<Finding>& found) {
    findings.insert(findings.end(), found.begin(), found.end());
  };
  // Its own topology has its own numbering, which the expected machine may not share.
  const auto& machine = node || result.topology ? node : options_.expected;
  keep(check_measurement(result, {machine, options_.nodes, /*compare_runs=*/false}));
  if (!node && result.topology && options_.expected) {
    keep(check_against({result.name, *result.topology, std::nullopt}, *options_.expected));
  }
}

// The node has been read, whatever is wrong with the result in its file.
void Inspection::judge_beside_node(const Measurement& result, const Topology& node) {
  try {
    judge(result, node, of_folder_results_);
  } catch (const InputError& error) {
    Measurement unread{result.name};
    unread.add_trouble(TroubleKind::unread, error.what());
    judge(unread, node, of_folder_results_);
  }
}

void Inspection::add_network(const Network& network, const std::optional<Network>& older) {
  append(of_networks_, older ? check_network(network, *older) : check_network(network));
  place_hosts(network);
}

// Cabling is checked as far as it bears on the runs, or else other users' hosts would be drained.
std::vector<Finding> Inspection::cabling_findings() const {
  if (runs_.empty() || !network_) return of_networks_;
  if (!network_->cabling().physical) {
    return those_that(of_networks_,
                      [](const Finding& each) { return each.rule != "network-cables"; });
  }
  std::set<std::optional<int>> tested;
  for (const HostRun& run : runs_) {
    for (const HostEnd& end : run.ends) tested.insert(network_->find_host(end.host));
  }
  const auto was_tested = [&](const std::string& host) {
    return tested.contains(network_->find_host(host));
  };
  return those_that(of_networks_, [&](const Finding& each) {
    return each.hosts.empty() || std::ranges::any_of(each.hosts, was_tested);
  });
}

Verdict Inspection::verdict(const std::vector<std::string>& waived) const {
  if (files_unread_ > 0 && files_read_ == 0 && nodes_ == 0) {
    if (files_unread_ == 1) throw InputError(first_error_);
    throw InputError(say("none of the {} sources can be read; {}", files_unread_, first_error_));
  }
  const std::optional<Topology> lone_node = nodes_ == 1 ? last_node_ : std::nullopt;
  Verdict verdict{.findings = fleet_.findings()};
  std::vector<Finding>& findings = verdict.findings;
  findings.insert(findings.end(), of_folder_results_.begin(), of_folder_results_.end());
  for (const Measurement& result : results_) judge(result, lone_node, findings);
  verdict.hosts = check_hosts(runs_, network_);
  add_host_findings(verdict.hosts, findings);
  append(findings, unnamed_pair_findings());
  append(findings, cabling_findings());
  excuse_output_of_jobs(findings, job_logs_, unknown_texts_, files_read_);
  CheckedJobs jobs = check_jobs(job_logs_, lone_node ? lone_node : options_.expected);
  append(findings, jobs.findings);
  verdict.jobs = std::move(jobs.jobs);
  for (Finding& finding : findings) {
    if (options_.strict && finding.status == Status::warn) finding.status = Status::fail;
  }
  if (nodes_ > 1) verdict.groups = fleet_.groups();
  verdict.unmatched_waivers = waive(findings, waived);
  verdict.lacks_gpus =
      lone_node && lone_node->gpus().empty() && !any_fails(findings) && !has(waived, "gpu-count");
  verdict.lacks_transports = lacks_transports(verdict.jobs, findings, job_logs_);
  return verdict;
}

}  // namespace gputopo
