#include <nanobind/stl/variant.h>

#include <memory>

#include "bindings.hpp"
#include "gputopo/ops/results.hpp"
#include "render/findings.hpp"
#include "render/verdict.hpp"

namespace gputopo::python {
namespace {

std::string verdict_json(const ops::CheckRequest& request, bool all) {
  const auto [verdict, warnings, refusal] = ops::check(request);
  if (refusal) throw Unavailable(*refusal);
  return with_warnings(to_json(verdict)
                           .add("ok", !any_fails(verdict.findings))
                           .add("text", format_verdict(verdict, all))
                           .add("prometheus", prometheus_text(verdict.findings)),
                       warnings);
}

// This machine is looked at beforehand, while the GIL is held.
std::string check_sources(const std::vector<ops::CheckedSource>& sources,
                          const std::optional<NodeEvidence>& live, const LoadOptions& load,
                          const std::optional<Topology>& expected, std::optional<int> nodes,
                          const Texts& waived, bool strict,
                          const std::optional<ops::NetworkSource>& network,
                          const std::optional<ops::NetworkSource>& older_network, bool all) {
  // After Ctrl-C nobody waits, so the thread need not read the rest of a fleet.
  struct Abandoned {};
  const auto waiting = std::make_shared<int>();
  const auto stop_if_abandoned = [caller = std::weak_ptr(waiting)] {
    if (caller.expired()) throw Abandoned();
  };
  ops::CheckRequest request{
      sources, {}, {load, expected, nodes, "", stop_if_abandoned, strict}, waived};
  request.network = network;
  request.older_network = older_network;
  if (live) request.add_live_nodes = [live](Inspection& inspection) { inspection.add_node(*live); };
  return long_call(verdict_json)(request, all);
}

}  // namespace

void bind_check(nb::module_& core) {
  const nb::class_<NodeEvidence> node(core, "Node");
  core.def("discover_node", discover_node);
  core.def("node_of", [](const Topology& topology) {
    return NodeEvidence{topology.name(), topology, std::nullopt};
  });
  core.def("check", check_sources);
}

}  // namespace gputopo::python
