#include "gputopo/ops/results.hpp"

#include <map>

#include "base/collections.hpp"
#include "ops/loading.hpp"
#include "plan/predict/series_prediction.hpp"

namespace gputopo::ops {
namespace {

// As in `check`, the file's own count is surer than the caller's.
void supply_nodes(Measurement& measurement, int nodes, Messages& warnings) {
  std::vector<int> others;
  for (Series& series : measurement.series) {
    if (series.collective.empty()) continue;
    assume_nodes(series, nodes);
    if (series.nodes != nodes) others.push_back(series.nodes.value_or(nodes));
  }
  for (const int count : sorted_unique(others)) {
    warnings.push_back(say("{} lists {}, so {} is not used", measurement.name,
                           counted(count, "node"), Option::nodes));
  }
}

// Gives the readers' notes.
Messages add_network(Inspection& inspection, const CheckRequest& request) {
  if (request.older_network && !request.network)
    throw InputError(say("an older network needs {} to compare with", Option::network));
  if (!request.network) return {};
  const Network network = open_network(*request.network);
  Messages notes = network.cabling().notes;
  std::optional<Network> older;
  if (request.older_network) {
    older = naming(Option::expect, [&] { return open_network(*request.older_network); });
    for (const Message& note : older->cabling().notes)
      notes.push_back(say("{}: {}", older->cabling().name, note));
  }
  inspection.add_network(network, older);
  return notes;
}

bool is_all_unchecked(const std::vector<Finding>& findings) {
  return std::ranges::all_of(findings, [](const Finding& each) {
    return each.status == Status::unchecked && !each.waived;
  });
}

}  // namespace

Reported report(const ReportRequest& request) {
  const auto machines =
      request.machines.empty() ? std::vector{Source{.fallback = ""}} : request.machines;
  if (request.results.empty())
    throw InputError("name a file of results, such as one from 'gputopo measure'");
  if (machines.size() > 1 && machines.size() != request.results.size()) {
    throw InputError(say("{} is given {} times for {}; give one for all, or one each",
                         Option::topology, machines.size(),
                         counted(count_of(request.results), "file")));
  }
  std::map<std::string, Topology> loaded;  // standard input can be read only once
  const auto machine_of = [&](const Source& source) {
    if (source.topology) return *source.topology;
    if (!loaded.contains(source.name_or_fallback()))
      loaded.emplace(source.name_or_fallback(),
                     load_topology(source.name_or_fallback(), source.options));
    return loaded.at(source.name_or_fallback());
  };
  Reported reported;
  for (const ResultSource& result : request.results) {
    ReportInput input{load_result(result), {}};
    const Source& source = machines.at(machines.size() == 1 ? 0 : reported.inputs.size());
    // A result's own machine is surer than one that the environment happens to name.
    if (source.is_named() && !(input.measurement.topology && source.is_default()))
      input.topology = machine_of(source);
    if (request.nodes) supply_nodes(input.measurement, *request.nodes, reported.warnings);
    reported.inputs.push_back(std::move(input));
  }
  return reported;
}

std::optional<ReportFormat> report_format_of(std::string_view path) {
  using enum ReportFormat;
  const std::map<std::string_view, ReportFormat> formats{
      {".svg", svg},   {".png", png},  {".pdf", pdf}, {".csv", csv},
      {".html", html}, {".htm", html}, {".txt", text}};
  for (const auto& [ending, format] : formats) {
    if (lower(path).ends_with(ending)) return format;
  }
  return std::nullopt;
}

Checked check(const CheckRequest& request) {
  const bool live = request.add_live_nodes ||
                    (request.sources.empty() && request.measured.empty() && !request.network);
  Inspection inspection(request.options);
  if (request.add_live_nodes) {
    request.add_live_nodes(inspection);
  } else if (live) {
    inspection.add_node(discover_node(request.options.load));
  }
  for (const CheckedSource& source : request.sources) {
    if (const auto* node = std::get_if<NodeEvidence>(&source)) {
      inspection.add_node(*node);
    } else if (const auto* result = std::get_if<Measurement>(&source)) {
      inspection.add_result(*result);
    } else {
      inspection.add_source(std::get<std::string>(source));
    }
  }
  for (const ResultSource& result : request.measured) inspection.add_result(load_result(result));
  const Messages notes = add_network(inspection, request);
  Checked checked{inspection.verdict(request.waived), notes};
  for (const std::string& id : checked.verdict.unmatched_waivers) {
    checked.warnings.push_back(say("{} {} matches no finding", Option::waive, in_quotes(id)));
  }
  if (live && checked.verdict.lacks_gpus)
    checked.refusal.emplace("no usable GPU on this machine; 'gputopo show' says why");
  if (request.network && is_all_unchecked(checked.verdict.findings)) {
    checked.refusal.emplace(
        say("the network has no cables to compare; give {} the output of ibnetdiscover",
            Option::network));
  }
  return checked;
}

}  // namespace gputopo::ops
