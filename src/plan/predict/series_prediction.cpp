#include "plan/predict/series_prediction.hpp"

#include <fmt/format.h>

#include <set>

#include "gputopo/error.hpp"
#include "gputopo/predict.hpp"
#include "util/collections.hpp"
#include "util/text.hpp"

namespace gputopo {
namespace {

NodeKind job_of_series(const Series& series, const Topology& topology) {
  std::vector<int> gpus = topology.gpu_indices();
  const int size = count_of(gpus);
  if (size == 0) throw InputError(topology.name() + " has no GPU");
  if (!series.ranks && !series.nodes) {
    throw InputError("the file does not list its ranks; give --nodes");
  }
  if (!series.ranks) return {topology, gpus, series.nodes.value_or(1)};
  const int ranks = *series.ranks;
  if (ranks < 2) throw InputError("one rank has no bus bandwidth");
  int nodes = series.nodes.value_or(1 + (ranks - 1) / size);
  // Hosts of one GPU fabric are one node to the planner.
  if (const int hosts = count_of(topology.hosts()); hosts > 1) nodes = 1 + (nodes - 1) / hosts;
  if (nodes < 1 || ranks % nodes != 0 || ranks / nodes > size) {
    throw InputError(fmt::format("{} do not spread evenly over {} of {}; check -t and --nodes",
                                 counted(ranks, "rank"), counted(nodes, "node"),
                                 counted(size, "GPU")));
  }
  gpus.resize(ranks / nodes);
  return {topology, gpus, nodes};
}

std::string describe_series_job(const Series& series, const NodeKind& job) {
  const bool whole = job.gpus.size() == job.topology.gpus().size();
  return fmt::format("The prediction is a model, not a measurement, of {} of {}{}, with {}.",
                     counted(job.nodes, "node"), job.topology.name(),
                     series.nodes ? "" : " (a count that is assumed; --nodes sets it)",
                     whole ? "all GPUs" : fmt::format("GPUs {} assumed", range_list(job.gpus)));
}

// Then it matters little which of them a job took.
bool gpu_pairs_alike(const Topology& topology) {
  std::set<std::pair<PathKind, double>> kinds;
  for (const Gpu& from : topology.gpus()) {
    for (const Gpu& to : topology.gpus()) {
      if (from.index >= to.index) continue;
      const Route route = topology.route(from, to);
      kinds.emplace(route.kind, route.peak ? route.peak->gbps : 0);
    }
  }
  return kinds.size() <= 1;
}

}  // namespace

SeriesPrediction predict_series(const Series& series, const Topology* topology) {
  SeriesPrediction result;
  result.values.resize(series.bytes.size());
  if (series.collective.empty()) return result;
  try {
    if (!topology) throw InputError("no topology is known; -t names one");
    const Collective collective = parse_collective(series.collective);
    const NodeKind job = job_of_series(series, *topology);
    const Cluster cluster({job});
    const CollectiveModel model(cluster, cluster_rings(cluster));
    for (std::size_t i = 0; i < series.bytes.size(); ++i) {
      if (series.bytes[i] <= 0) continue;
      const auto best = model.best(collective, series.bytes[i]);
      if (best) result.values[i] = series.unit == Unit::gbps ? best->busbw : best->seconds * 1e6;
    }
    result.basis = describe_series_job(series, job);
    const bool some_gpus = job.gpus.size() > 1 && job.gpus.size() < topology->gpus().size();
    result.job_guessed = !series.nodes || (some_gpus && !gpu_pairs_alike(*topology));
    for (const std::string& note : model.notes()) result.basis += " Note: " + note + ".";
  } catch (const Error& error) {
    result.basis = fmt::format("No prediction for {}: {}.", series.collective, error.what());
  }
  return result;
}

}  // namespace gputopo
