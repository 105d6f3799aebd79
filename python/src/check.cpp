#include "gputopo/check.hpp"

#include "bindings.hpp"
#include "diagnose/fleet_sources.hpp"
#include "render/findings.hpp"

namespace gputopo::python {
namespace {

using Evidence = std::pair<std::optional<NodeEvidence>, std::optional<Measurement>>;

Evidence load_evidence(const std::string& source, const LoadOptions& options) {
  const auto loaded = load_node_or_result(source, options);
  if (const auto* node = std::get_if<NodeEvidence>(&loaded)) return {*node, std::nullopt};
  return {std::nullopt, std::get<Measurement>(loaded)};
}

std::optional<Texts> folder_sources(const std::string& source) {
  return is_fleet_folder(source) ? std::optional(sources_in_folder(source)) : std::nullopt;
}

/// Takes in nodes and results one at a time, since a fleet may not fit in memory.
struct Inspection {
  explicit Inspection(const std::optional<Topology>& machine) : expected(machine), fleet(machine) {}

  std::optional<Topology> expected;
  Fleet fleet;
  std::vector<Finding> of_results;
};

void judge_result(Inspection& inspection, const Measurement& result,
                  const std::optional<Topology>& node, std::optional<int> nodes) {
  const auto keep = [&](const std::vector<Finding>& found) {
    inspection.of_results.insert(inspection.of_results.end(), found.begin(), found.end());
  };
  // Its own topology has its own numbering, which the expected machine may not share.
  keep(check_measurement(result, {node || result.topology ? node : inspection.expected, nodes}));
  if (!node && result.topology && inspection.expected) {
    keep(check_against({result.name, *result.topology, std::nullopt}, *inspection.expected));
  }
}

std::string verdict_json(const Inspection& inspection, const Texts& waived, bool is_fleet) {
  std::vector<Finding> findings = inspection.fleet.findings();
  findings.insert(findings.end(), inspection.of_results.begin(), inspection.of_results.end());
  const Texts unmatched = waive(findings, waived);
  const auto groups = is_fleet ? inspection.fleet.groups() : std::vector<NodeGroup>();
  return to_json(findings)
      .add("groups", to_json(groups))
      .add("ok", !any_fails(findings))
      .add("text", format_findings(findings, groups))
      .add("unmatched", unmatched)
      .dump();
}

}  // namespace

void bind_check(nb::module_& core) {
  const nb::class_<NodeEvidence> node(core, "Node");
  const nb::class_<Inspection> inspection(core, "Inspection");
  const nb::call_guard<nb::gil_scoped_release> released;
  core.def("discover_node", discover_node);
  core.def("node_of", [](const Topology& topology) {
    return NodeEvidence{topology.name(), topology, std::nullopt};
  });
  core.def("node_topology", [](const NodeEvidence& evidence) { return evidence.topology; });
  core.def("load_evidence", long_call(load_evidence));
  core.def("folder_sources", long_call(folder_sources));
  core.def("inspection",
           [](const std::optional<Topology>& expected) { return new Inspection(expected); });
  core.def(
      "add_node", [](Inspection& all, const NodeEvidence& evidence) { all.fleet.add(evidence); },
      released);
  core.def("add_unreadable", [](Inspection& all, const std::string& source,
                                const std::string& why) { all.fleet.add_unreadable(source, why); });
  core.def("add_result", judge_result, released);
  core.def("verdict", verdict_json, released);
}

}  // namespace gputopo::python
