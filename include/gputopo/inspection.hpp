#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "gputopo/check.hpp"
#include "gputopo/host_check.hpp"
#include "gputopo/job_log.hpp"
#include "gputopo/network.hpp"

/// All that `gputopo check` does with its sources: nodes, results, networks, files and folders.
namespace gputopo {

struct InspectionOptions {
  LoadOptions load;
  std::optional<Topology> expected;  ///< A known good machine to compare with.
  std::optional<int> nodes;          ///< Of a collective's run, as in MeasuredCheck.
  /// The output, which is no source in a folder. It is refused if it holds a node or a result.
  std::string passed_over;
  /// Called before each file of a folder. What it throws ends the folder's reading.
  std::function<void()> before_file;
  bool strict = false;  ///< Each warning becomes a failure.
};

struct Verdict {
  std::vector<Finding> findings;
  std::vector<NodeGroup> groups;               ///< Empty unless there are several nodes.
  std::vector<std::string> unmatched_waivers;  ///< The waived ids that name no finding.
  /// The only node has no GPU, nothing fails, and `gpu-count` is not waived.
  bool lacks_gpus = false;
  std::vector<JobFacts> jobs;  ///< Those whose logs were given.
  /// No job's log shows what carried its traffic, nothing fails, and `nccl-transport` is not
  /// waived.
  bool lacks_transports = false;
  HostVerdict hosts;  ///< Of the runs in all results together. Its findings are among the others.
};

/// Takes in nodes and results one at a time, since a fleet may not fit in memory.
class Inspection {
 public:
  /// Throws InputError for a GPU model that is not known.
  explicit Inspection(InspectionOptions options = {});

  void add_node(const NodeEvidence& node);
  /// Such a node fails.
  void add_unreadable(const std::string& source, const Message& reason);
  /// If there turns out to be just one node, the result is taken to be of that node.
  void add_result(Measurement result);
  /// A catalog machine, a file with a node, a result or a job's log, `-`, or a folder of them. What
  /// cannot be read fails. Throws InputError for an empty folder.
  void add_source(const std::string& source);
  /// With `older`, what has changed since is listed too.
  void add_network(const Network& network, const std::optional<Network>& older = std::nullopt);
  /// Tells where the hosts of runs lie, as add_network does, and checks no cables.
  void place_hosts(const Network& network) { network_ = network; }
  bool has_runs_to_compare() const { return runs_.size() > 1; }

  /// `waived` is as for `waive`. Throws InputError if sources were added and none could be read.
  Verdict verdict(const std::vector<std::string>& waived = {}) const;

 private:
  void add_file(const std::string& source, bool in_folder);
  void judge(const Measurement& result, const std::optional<Topology>& node,
             std::vector<Finding>& findings) const;
  void judge_beside_node(const Measurement& result, const Topology& node);
  void keep_runs(const Measurement& result);
  std::vector<Finding> unnamed_pair_findings() const;
  std::vector<Finding> cabling_findings() const;

  InspectionOptions options_;
  Fleet fleet_;
  int nodes_ = 0;
  int files_read_ = 0;
  int files_unread_ = 0;
  Message first_error_;
  std::optional<Topology> last_node_;
  std::vector<Measurement> results_;  ///< Held until it is known whether they have one node.
  std::vector<Finding> of_folder_results_;
  std::vector<Finding> of_networks_;
  std::vector<HostRun> runs_;
  std::vector<std::string> unnamed_pairs_;  ///< Logs of pair tests whose hosts are unknown.
  std::optional<Network> network_;
  std::vector<JobLog> job_logs_;
  std::vector<std::string> unknown_texts_;  ///< The unread files that are in no known format.
};

}  // namespace gputopo
