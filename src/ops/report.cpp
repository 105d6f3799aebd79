#include "gputopo/ops/report.hpp"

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

}  // namespace gputopo::ops
