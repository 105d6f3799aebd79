#include "gputopo/ops/report.hpp"

#include <map>
#include <set>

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

void add_network_of_hosts(Reported& reported, const ReportRequest& request) {
  const NetworkSource& source = request.network;
  if (!source.is_named()) {
    if (source.options.names.empty()) return;
    throw InputError(say("{} is only for {}; drop it", Option::names, Option::network));
  }
  if (draws_hosts(reported.inputs, request.view)) {
    reported.network = open_network(source);
    append(reported.warnings, reported.network->cabling().notes);
  } else if (source.network || !source.name.empty()) {
    reported.warnings.push_back(say("{} is not used, since only {} draws it", Option::network,
                                    Remedy{Option::view, "hosts"}));
  }
}

}  // namespace

bool has_own_figures(const ReportInput& input) {
  const Measurement& result = input.measurement;
  return !result.matrices.empty() || !result.series.empty() || !result.totals.empty();
}

bool draws_hosts(const std::vector<ReportInput>& inputs, ReportView view) {
  constexpr std::size_t fewest_to_compare = 3;
  if (view != ReportView::automatic) return view == ReportView::hosts;
  std::map<std::string, std::set<std::set<std::string>>> places_of_test;
  for (const ReportInput& input : inputs) {
    for (const HostRun& run : host_runs(input.measurement)) {
      std::set<std::string> hosts;
      for (const HostEnd& end : run.ends) hosts.insert(end.host);
      auto& places = places_of_test[run.test];
      places.insert(std::move(hosts));
      if (places.size() >= fewest_to_compare) return true;
    }
  }
  return !places_of_test.empty() && std::ranges::none_of(inputs, has_own_figures);
}

Reported report(const ReportRequest& request) {
  std::vector<Source> machines = request.machines;
  if (machines.empty()) machines.push_back({.fallback = ""});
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
  for (std::size_t given = 0; given < request.results.size(); ++given) {
    const Source& source = machines.at(machines.size() == 1 ? 0 : given);
    for (Measurement& result : load_results(request.results[given], reported.warnings)) {
      ReportInput input{std::move(result), {}};
      // A result's own machine is surer than one that the environment happens to name.
      if (source.is_named() && !(input.measurement.topology && source.is_default()))
        input.topology = machine_of(source);
      if (request.nodes) supply_nodes(input.measurement, *request.nodes, reported.warnings);
      reported.inputs.push_back(std::move(input));
    }
  }
  add_network_of_hosts(reported, request);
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
