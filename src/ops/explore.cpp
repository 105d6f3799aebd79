#include "base/collections.hpp"
#include "base/hostlist.hpp"
#include "gputopo/ops/traffic.hpp"
#include "ops/cluster_sources.hpp"
#include "ops/loading.hpp"
#include "plan/measured/flaws.hpp"

namespace gputopo::ops {
namespace {

// Nothing if the request is not for a network.
std::optional<std::vector<std::string>> hosts_to_explore(const ExploreRequest& request) {
  if (request.hosts) return naming(Option::hosts, [&] { return hosts_in(*request.hosts); });
  const NetworkSource& source = request.network;
  if (!source.network && source.name.empty() && source.options.names.empty()) return std::nullopt;
  if (const auto job = hosts_of_slurm_job(request.environment))
    return naming("SLURM_JOB_NODELIST", [&] { return hosts_in(expand_hostlist(*job)); });
  throw InputError(say("outside a Slurm job, {} needs the job's hosts in their order; give {}",
                       Option::network, Option::hosts));
}

// The first kind takes the hosts that the added ones leave.
Cluster sized_for_hosts(const Cluster& cluster, int hosts, const ExploreRequest& request) {
  std::vector<NodeKind> kinds(cluster.kinds().begin(), cluster.kinds().end());
  int left = hosts;
  for (const NodeKind& added : cluster.kinds().subspan(1))
    left -= added.nodes * hosts_per_node(added);
  NodeKind& first = kinds.front();
  const int each = hosts_per_node(first);
  const std::string name = printable(first.topology.name());
  const Message given =
      say("the job has {}{}", counted(hosts, "host"),
          left == hosts ? Message() : say(", of which {} takes {}", Option::add, hosts - left));
  if (left <= 0) throw InputError(say("{}, so none is left for {}", given, name));
  if (left % each != 0) {
    throw InputError(
        say("{}, and a node of {} is {} hosts; give whole nodes, or name the GPUs of "
            "fewer hosts with {}",
            given, name, each, Option::gpus));
  }
  if ((request.nodes_given || first.nodes != 1) && first.nodes != left / each) {
    throw InputError(say("{} is {}, but {}, for {} of {}; leave it out", Option::nodes, first.nodes,
                         given, counted(left / each, "node"), name));
  }
  first.nodes = left / each;
  return Cluster(std::move(kinds));
}

ClusterRings rings_on(const Cluster& cluster, const ClusterNetwork* network) {
  return network ? cluster_rings(cluster, *network) : cluster_rings(cluster);
}

// The part that is left out may be the very one that keeps the whole from having rings.
std::optional<double> peak_if_any(const Cluster& cluster, const ClusterNetwork* network) {
  try {
    return rings_on(cluster, network).peak;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

Explored explore(const ExploreRequest& request) {
  const auto hosts = hosts_to_explore(request);
  if (hosts && request.graph) {
    throw InputError(say("a graph file knows only its node, so check it with no {} or {}",
                         Option::network, Option::hosts));
  }
  Messages warnings;
  ClusterRequest asked = request.cluster;
  Cluster intact = intact_cluster(asked, warnings);
  std::optional<ClusterNetwork> cabled;
  if (hosts) {
    intact = sized_for_hosts(intact, count_of(*hosts), request);
    asked.nodes = intact.kinds().front().nodes;
    intact = cabled.emplace(intact, open_network(request.network), *hosts).cluster();
  }
  const ClusterNetwork* network = cabled ? &*cabled : nullptr;
  const Cluster cluster = with_failures(intact, asked);
  std::optional<GraphReport> graph;
  if (request.graph) {
    graph = read_named(*request.graph, [&](const std::string& text) {
      return check_nccl_graph(text, cluster, asked.graph_options);
    });
  }
  if (request.rank) cluster.site(*request.rank);
  const ClusterRings rings = rings_on(cluster, network);
  const NodeKind& first = cluster.kinds().front();
  append(warnings, fault_warnings(first.topology, {{first.gpus}}));
  if (graph) append(warnings, graph->warnings);
  Explored explored{cluster,
                    rings,
                    CollectiveModel(cluster, rings, network),
                    request.predictions,
                    request.rank,
                    std::nullopt,
                    graph,
                    warnings,
                    cabled};
  if (!asked.without.empty()) explored.without = {asked.without, peak_if_any(intact, network)};
  if (request.layout.empty()) return explored;
  if (request.predictions.sizes.empty())
    throw InputError(say("{} needs a size of message to predict", Option::layout));
  explored.layout = rate_layout(cluster, request.layout, request.predictions.sizes.back(), network);
  return explored;
}

}  // namespace gputopo::ops
