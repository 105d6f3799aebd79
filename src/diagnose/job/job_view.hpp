#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "diagnose/findings.hpp"
#include "diagnose/slow_settings.hpp"
#include "gputopo/job_log.hpp"

/// The rules of a job's log. docs/check-job-log.md describes them.
namespace gputopo::diagnose {

using JobFiles = std::vector<const JobLog*>;
using Processes = std::vector<const LoggedProcess*>;

/// The files of each job, in the order of their first.
std::vector<JobFiles> sort_into_jobs(const std::vector<JobLog>& logs);

/// What the processes of one host did, taken together.
struct JobHost {
  std::string name;
  Processes processes;
  bool uses_peer_access = false;
  bool uses_shared_memory = false;
  bool uses_sockets = false;
  bool uses_rdma = false;
  bool uses_gdr = false;
  bool stages = false;  ///< RDMA goes through host memory, and not by NCCL's design.
  std::vector<std::string> nics;
  std::vector<LoggedSetting> settings;

  bool uses_network() const { return uses_sockets || uses_rdma; }
  bool shows_paths() const { return uses_network() || uses_peer_access || uses_shared_memory; }
  /// Such as `NCCL_IB_DISABLE=1`, or empty if no setting turns that path off.
  std::string setting_against(FastPath path) const;
};

using JobHosts = std::vector<const JobHost*>;

/// A job, as every rule sees it. It refers to what it is made from.
struct JobView {
  JobView(JobFiles logs, const Topology* like_its_hosts);

  JobHosts hosts_that(const std::function<bool(const JobHost&)>& test) const;
  bool shows_paths() const { return std::ranges::any_of(hosts, &JobHost::shows_paths); }

  JobFiles files;
  const Topology* node;        ///< Null if none is given.
  std::vector<JobHost> hosts;  ///< In the order of their names.
  int ranks = 0;               ///< 0 for unknown, as with `nodes`.
  int nodes = 0;
  bool garbled = false;
};

std::vector<std::string> names_of(const JobHosts& hosts);
/// `n1, n2, n3 and 5 more`
std::string some_hosts(const JobHosts& hosts);

/// The ports of one host of the topology that can do RDMA and are not down.
std::vector<const Nic*> working_rdma_ports(const Topology& node);

/// In a JobFacts, `peer` is a host where the log tells which has that address.
std::optional<LoggedError> first_error(const JobView& job);

void check_transports(const JobView& job, Findings& findings);
/// After check_transports, whose failures it repeats for the settings that caused them.
void check_job_settings(const JobView& job, Findings& findings);
void check_odd_ranks(const JobView& job, Rule rule);
void check_job_errors(const JobView& job, Rule rule);

}  // namespace gputopo::diagnose
