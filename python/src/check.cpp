#include <nanobind/stl/variant.h>

#include <memory>

#include "bindings.hpp"
#include "gputopo/inspection.hpp"
#include "render/findings.hpp"

namespace gputopo::python {
namespace {

using CheckedSource = std::variant<NodeEvidence, Measurement, std::string>;

std::string verdict_json(const std::vector<CheckedSource>& sources, InspectionOptions options,
                         const Texts& waived) {
  Inspection inspection(std::move(options));
  for (const CheckedSource& source : sources) {
    if (const auto* node = std::get_if<NodeEvidence>(&source)) {
      inspection.add_node(*node);
    } else if (const auto* result = std::get_if<Measurement>(&source)) {
      inspection.add_result(*result);
    } else {
      inspection.add_source(std::get<std::string>(source));
    }
  }
  const Verdict verdict = inspection.verdict(waived);
  return to_json(verdict.findings)
      .add("groups", to_json(verdict.groups))
      .add("ok", !any_fails(verdict.findings))
      .add("text", format_findings(verdict.findings, verdict.groups))
      .add("unmatched", verdict.unmatched_waivers)
      .add("lacks_gpus", verdict.lacks_gpus)
      .dump();
}

std::string check_sources(std::vector<CheckedSource> sources, const LoadOptions& load,
                          const std::optional<Topology>& expected, std::optional<int> nodes,
                          const Texts& waived) {
  // After Ctrl-C nobody waits, so the thread need not read the rest of a fleet.
  struct Abandoned {};
  const auto waiting = std::make_shared<int>();
  const auto stop_if_abandoned = [caller = std::weak_ptr(waiting)] {
    if (caller.expired()) throw Abandoned();
  };
  const InspectionOptions options{load, expected, nodes, "", stop_if_abandoned};
  return interruptibly([sources = std::move(sources), options, waived] {
    return verdict_json(sources, options, waived);
  });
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
