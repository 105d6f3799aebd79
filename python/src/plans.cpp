// Routes, clusters and exports.

#include <nanobind/stl/variant.h>

#include "base/message.hpp"
#include "base/sizes.hpp"
#include "bindings.hpp"
#include "render/results.hpp"

namespace gputopo::python {
namespace {

std::string route_json(const ops::Source& source, const std::string& pattern,
                       const std::optional<std::string>& matrix, const Indices& gpus,
                       const std::string& policy) {
  const ops::Routed routed = ops::route(
      {source, pattern, matrix, gpus, enum_named("policy", policy, RoutePolicy::greedy)});
  return with_warnings(to_json(routed), routed.warnings);
}

ops::ClusterRequest cluster_request(
    const ops::Source& source, int nodes, const Indices& gpus,
    const std::vector<std::variant<std::pair<ops::Source, int>, std::string>>& added,
    const Texts& without, const std::optional<std::string>& dialect, std::optional<int> kind,
    const Texts& nets) {
  ops::ClusterRequest request{source, nodes, gpus, {}, without, {.kind = kind, .nets = nets}};
  if (dialect) request.graph_options.dialect = enum_named("dialect", *dialect, GraphDialect::rccl);
  for (const auto& more : added) {
    const auto* pair = std::get_if<0>(&more);
    request.added.push_back(pair ? ops::AddedNodes{pair->first, pair->second}
                                 : ops::parse_added_nodes(std::get<1>(more)));
  }
  return request;
}

std::string explore_json(const ops::ClusterRequest& cluster, const std::string& sizes,
                         const Texts& collectives, std::optional<int> rank,
                         const std::optional<std::string>& graph, const ops::NetworkSource& network,
                         const std::optional<ops::HostList>& hosts, bool nodes_given,
                         const std::optional<std::string>& layout) {
  ops::ExploreRequest request{cluster,    {ops::parse_collectives(collectives), parse_sizes(sizes)},
                              rank,       graph,
                              network,    hosts,
                              nodes_given};
  if (layout) request.layout = naming(Option::layout, [&] { return parse_layout(*layout); });
  const ops::Explored explored = ops::explore(request);
  return with_warnings(to_json(explored), explored.warnings);
}

std::pair<std::string, Messages> export_text(const ops::ClusterRequest& cluster,
                                             const std::string& format,
                                             const std::optional<std::string>& host) {
  Exported exported = ops::export_machine({cluster, format, host});
  return {std::move(exported.content), std::move(exported.warnings)};
}

}  // namespace

void bind_plans(nb::module_& core) {
  const nb::class_<ops::ClusterRequest> cluster(core, "Cluster");
  core.def("route", long_call(route_json));
  core.def("cluster", cluster_request);
  core.def("explore", long_call(explore_json));
  core.def("export_format_of", ops::export_format_of);
  core.def("export", long_call(export_text));
}

}  // namespace gputopo::python
