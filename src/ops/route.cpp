#include <filesystem>

#include "base/collections.hpp"
#include "gputopo/ops/traffic.hpp"
#include "ops/loading.hpp"
#include "plan/measured/flaws.hpp"

namespace gputopo::ops {
namespace {

Traffic traffic_in_matrix(const RouteRequest& request, const Topology& topology,
                          const std::vector<int>& gpus) {
  const auto parse = [&](const std::string& text) { return parse_traffic(text, topology, gpus); };
  if (request.matrix) return parse(*request.matrix);
  std::error_code ignored;
  if (request.pattern != "-" && !std::filesystem::exists(request.pattern, ignored)) {
    throw InputError(
        say("{} {} is no pattern and no file; use all-to-all, gather:G, scatter:G, "
            "pair:A,B or a CSV file",
            Option::pattern, in_quotes(request.pattern)));
  }
  return read_named(request.pattern, parse);
}

}  // namespace

Routed route(const RouteRequest& request) {
  Messages warnings;
  const Topology topology = load_for_planning(request.source, warnings);
  const std::vector<int> gpus = request.gpus.empty() ? topology.gpu_indices() : request.gpus;
  auto named = request.matrix ? std::nullopt : named_traffic(request.pattern, gpus);
  Traffic traffic = named ? std::move(*named) : traffic_in_matrix(request, topology, gpus);
  const auto outside = [&](const Demand& demand) {
    return !has(gpus, demand.from) || !has(gpus, demand.to);
  };
  const int left_out = named ? 0 : static_cast<int>(std::erase_if(traffic, outside));
  RoutePlan plan = plan_routes(topology, gpus, traffic, request.policy);
  if (left_out > 0) {
    plan.warnings.push_back(
        say("{} leaves out {} of the file", Option::gpus, counted(left_out, "flow")));
  }
  append(warnings, fault_warnings(topology, {{gpus}}));
  append(warnings, plan.warnings);
  return {topology, std::move(plan), warnings};
}

}  // namespace gputopo::ops
