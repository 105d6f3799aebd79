#pragma once

#include "gputopo/cluster_network.hpp"
#include "gputopo/cluster_rings.hpp"
#include "gputopo/layout.hpp"
#include "gputopo/nccl_graph.hpp"
#include "gputopo/ops/network.hpp"
#include "gputopo/ops/source.hpp"
#include "gputopo/predict.hpp"
#include "gputopo/routing.hpp"

namespace gputopo::ops {

struct RouteRequest {
  Source source;
  std::string pattern = "all-to-all";  ///< As for named_traffic, or the path of a CSV matrix.
  std::optional<std::string> matrix;   ///< The text of such a matrix. It wins over `pattern`.
  std::vector<int> gpus;               ///< Empty for all.
  RoutePolicy policy = RoutePolicy::relay;
};

struct Routed {
  Topology topology;
  RoutePlan plan;
  Messages warnings;  ///< The plan's own included.
};

Routed route(const RouteRequest& request);

struct AddedNodes {
  Source source;
  int nodes = 1;
};

/// Nothing for text that is no count. Throws InputError past the limit.
std::optional<int> parse_node_count(std::string_view text);
/// Takes `SOURCE:N`.
AddedNodes parse_added_nodes(std::string_view text, const LoadOptions& options = {});

struct ClusterRequest {
  Source source;
  int nodes = 1;
  std::vector<int> gpus;  ///< The job's on each of those nodes. Empty for all.
  std::vector<AddedNodes> added;
  /// As for parse_failure. With `@NODE` a part fails in that node, and else in each of the first
  /// kind.
  std::vector<std::string> without;
  GraphOptions graph_options;
};

struct PredictionRequest {
  /// Empty stands for all, of which the text gives all-reduce in full and the rest in brief.
  std::vector<Collective> collectives;
  std::vector<std::uint64_t> sizes;  ///< Ascending, and at least one.
};

/// Each once, from lists of names with commas between them.
std::vector<Collective> parse_collectives(const std::vector<std::string>& lists);

struct ExploreRequest {
  ClusterRequest cluster;
  PredictionRequest predictions;
  std::optional<int> rank;
  std::optional<std::string> graph;  ///< The path of a file for NCCL_GRAPH_FILE, to check and rate.
  NetworkSource network;             ///< Its fallback counts only with `hosts`.
  /// Those of each node in turn, which sets `cluster.nodes`. With a network, the default is the
  /// Slurm job's.
  std::optional<HostList> hosts;
  bool nodes_given = false;  ///< `cluster.nodes` must agree with the hosts even if it is 1.
  Layout layout;
  Environment environment = current_environment();
};

struct FailureCost {
  std::vector<std::string> failures;  ///< As the user named them.
  std::optional<double> peak_before;
};

struct Explored {
  Cluster cluster;
  ClusterRings rings;
  CollectiveModel model;
  PredictionRequest predictions;
  std::optional<int> rank;
  std::optional<FailureCost> without;
  std::optional<GraphReport> graph;
  Messages warnings;
  std::optional<ClusterNetwork> network;
  std::vector<GroupRate> layout;  ///< At the largest size of `predictions`.
};

Explored explore(const ExploreRequest& request);

/// The format of export_formats that a file's name stands for.
std::string export_format_of(const std::string& path);

struct ExportRequest {
  ClusterRequest cluster;  ///< Only a graph file takes more of it than the source.
  std::string format;
  std::optional<std::string> host;  ///< Its name or position.
  Spelling spelling = as_argument;  ///< Of the remedies in the notes that `json` holds.
};

Exported export_machine(const ExportRequest& request);

}  // namespace gputopo::ops
