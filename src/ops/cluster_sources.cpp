#include "ops/cluster_sources.hpp"

#include <map>

#include "gputopo/failure.hpp"
#include "ops/loading.hpp"

namespace gputopo::ops {

// Each source is loaded once, since standard input cannot be read again.
Cluster intact_cluster(const ClusterRequest& request, Messages& warnings) {
  std::vector<NodeKind> kinds{
      {load_for_planning(request.source, warnings), request.gpus, request.nodes}};
  std::map<std::string, Topology> loaded;
  if (!request.source.topology)
    loaded.emplace(request.source.name_or_fallback(), kinds.front().topology);
  for (AddedNodes added : request.added) {
    Source& source = added.source;
    if (!source.topology) {
      if (!loaded.contains(source.name))
        loaded.emplace(source.name, load_topology(source.name, source.options));
      source.topology = loaded.at(source.name);
    }
    kinds.push_back({load_gpus(source, warnings), {}, added.nodes});
  }
  return Cluster(std::move(kinds));
}

Cluster with_failures(Cluster cluster, const ClusterRequest& request) {
  for (const std::string_view part : request.without) {
    cluster = naming(say("{} {}", Option::without, in_quotes(part)), [&] {
      const auto at = part.rfind('@');
      const auto node = at == part.npos ? std::nullopt : parse_int(part.substr(at + 1));
      return node ? without(cluster, parse_failure(part.substr(0, at)), *node)
                  : without(cluster, parse_failure(part), 0, request.nodes);
    });
  }
  return cluster;
}

}  // namespace gputopo::ops
