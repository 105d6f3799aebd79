#include "plan/predict/series_prediction.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/collections.hpp"
#include "base/message.hpp"
#include "base/text.hpp"
#include "gputopo/error.hpp"
#include "gputopo/gpu_models.hpp"
#include "gputopo/limits.hpp"
#include "gputopo/placement.hpp"
#include "plan/predict/curves.hpp"

namespace gputopo {
namespace {

NodeKind job_of_series(const Series& series, const Topology& topology) {
  std::vector<int> gpus = topology.gpu_indices();
  const int size = count_of(gpus);
  if (size == 0) throw InputError(topology.name() + " has no GPU");
  if (!series.ranks && !series.nodes) {
    throw InputError(say("the file does not list its ranks; give {}", Option::nodes));
  }
  if (!series.ranks) return {topology, gpus, series.nodes.value_or(1)};
  const int ranks = *series.ranks;
  if (ranks < 2) throw InputError("one rank has no bus bandwidth");
  int nodes = series.nodes.value_or(1 + (ranks - 1) / size);
  // Hosts of one GPU fabric are one node to the planner. A count that is too low for hosts is of
  // such fabrics already.
  const std::int64_t hosts = count_of(topology.hosts());
  if (hosts > 1 && ranks * hosts <= std::int64_t{nodes} * size) {
    nodes = 1 + static_cast<int>((nodes - 1) / hosts);
  }
  if (nodes < 1 || ranks % nodes != 0 || ranks / nodes > size) {
    throw InputError(say("{} do not spread evenly over {} of {}; check {} and {}",
                         counted(ranks, "rank"), counted(nodes, "node"), counted(size, "GPU"),
                         Option::topology, Option::nodes));
  }
  gpus.resize(ranks / nodes);
  return {topology, gpus, nodes};
}

Message describe_series_job(const Series& series, const NodeKind& job) {
  const bool whole = job.gpus.size() == job.topology.gpus().size();
  return say("The prediction is a model, not a measurement, of {} of {}{}, with {}.",
             counted(job.nodes, "node"), job.topology.name(),
             series.nodes ? "" : say(" (a count that is assumed; {} sets it)", Option::nodes),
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

bool knows_its_nics(const NodeKind& job) {
  return std::ranges::all_of(job.gpus, [&](int gpu) {
    return std::ranges::any_of(nearest_nics(job.topology, job.topology.gpu(gpu)), [&](int nic) {
      const auto& peak = job.topology.nics()[nic].peak;
      return peak && peak->origin != Origin::assumed;
    });
  });
}

Message doubt_about_job(const Series& series, const NodeKind& job) {
  if (!series.nodes) return say("more nodes may be slower by design: give {}", Option::nodes);
  const bool some_gpus = job.gpus.size() > 1 && job.gpus.size() < job.topology.gpus().size();
  if (some_gpus && !gpu_pairs_alike(job.topology)) {
    return "other GPUs may be slower by design: run it on all GPUs of each node";
  }
  if (job.nodes > 1 && !knows_its_nics(job)) {
    return "its NICs may be this slow by design: give a source that has their rates";
  }
  return {};
}

Message doubt_about_model(const ClusterCosts& costs, const std::vector<Collective>& collectives) {
  Footing worst = Footing::firm;
  for (const Curve& curve : curves_of(costs, Tuning{})) {
    if (has(collectives, curve.collective)) worst = std::max(worst, curve.cost.footing);
  }
  if (worst == Footing::through_cpus) {
    return "some healthy CPUs forward traffic between GPUs this slowly: compare it with a like "
           "node";
  }
  if (worst != Footing::congested) return {};
  return "the network's switches, which the model does not know, may set this rate: run it on "
         "pairs of nodes";
}

std::vector<Collective> modelled_collectives(const std::vector<std::string>& names) {
  const auto all = all_collectives();
  std::vector<Collective> found;
  for (const std::string& name : names) {
    const auto named =
        std::ranges::find_if(all, [&](Collective each) { return name_of(each) == name; });
    if (named == all.end()) throw InputError("no model covers it");
    found.push_back(*named);
  }
  return found;
}

// Where several collectives may have run, the figure is the slowest's and the range spans them all.
void add_collective(SeriesPrediction& prediction, const Series& series,
                    const CollectiveModel& model, Collective collective) {
  const bool rate = series.unit == Unit::gbps;
  for (std::size_t at = 0; at < series.bytes.size(); ++at) {
    const auto best =
        series.bytes[at] > 0 ? model.best(collective, series.bytes[at]) : std::nullopt;
    if (!best) continue;
    double value = rate ? best->busbw : best->seconds * 1e6;
    PredictedRange range = best->busbw_range;
    if (!rate) range = {best->seconds_range.low * 1e6, best->seconds_range.high * 1e6};
    if (const auto kept = prediction.values[at]) {
      value = rate ? std::min(value, *kept) : std::max(value, *kept);
      range = {std::min(range.low, prediction.ranges[at].low),
               std::max(range.high, prediction.ranges[at].high)};
    }
    prediction.values[at] = value;
    prediction.ranges[at] = range;
  }
}

}  // namespace

void assume_nodes(Series& series, int nodes) {
  // A list that is cut can only lose nodes.
  if (series.nodes && (!series.ranks_unconfirmed || nodes <= *series.nodes)) return;
  if (series.nodes && series.ranks) {
    const bool even = *series.nodes > 1 && *series.ranks % *series.nodes == 0;
    const std::int64_t ranks = std::int64_t{*series.ranks} / *series.nodes * nodes;
    series.ranks.reset();
    if (even && ranks <= limits::ranks) series.ranks = static_cast<int>(ranks);
  }
  series.nodes = nodes;
}

std::optional<std::string> clash_of_models(const Measurement& result, const Topology& topology) {
  const auto named = result.software.find("GPU");
  const GpuModel* ran_on = named == result.software.end() ? nullptr : find_gpu_model(named->second);
  const auto may_be_it = [&](const Gpu& gpu) {
    const GpuModel* model = find_gpu_model(gpu.model);
    return !model || model->arch == ran_on->arch;
  };
  if (!ran_on || topology.gpus().empty() || std::ranges::any_of(topology.gpus(), may_be_it))
    return std::nullopt;
  return fmt::format("the results are of {}, but {} has {}", ran_on->name,
                     printable(topology.name()), printable(topology.gpus().front().model));
}

SeriesPrediction predict_series(const Measurement& result, const Series& series,
                                const Topology* topology) {
  SeriesPrediction prediction;
  prediction.values.resize(series.bytes.size());
  prediction.ranges.resize(series.bytes.size());
  if (series.collective.empty()) return prediction;
  try {
    if (!topology) throw InputError(say("no topology is known; {} names one", Option::topology));
    if (const auto clash = clash_of_models(result, *topology)) throw InputError(*clash);
    const NodeKind job = job_of_series(series, *topology);
    const auto names =
        series.candidates.empty() ? std::vector{series.collective} : series.candidates;
    const auto collectives = modelled_collectives(names);
    const Cluster cluster({job});
    const ClusterRings rings = cluster_rings(cluster);
    const CollectiveModel model(cluster, rings);
    for (const Collective each : collectives) add_collective(prediction, series, model, each);
    prediction.doubt = doubt_about_job(series, job);
    if (prediction.doubt.empty() && rings.peak) {
      prediction.doubt = doubt_about_model(cluster_costs(cluster, rings), collectives);
    }
    prediction.basis = describe_series_job(series, job);
    if (names.size() > 1) {
      prediction.basis +=
          " It is the slowest of those that the columns allow: " + join(names, ", ") + ".";
    }
    for (const std::string& note : model.notes()) prediction.basis += " Note: " + note + ".";
  } catch (const Error& error) {
    prediction.values.assign(series.bytes.size(), std::nullopt);
    prediction.basis = say("No prediction for {}: {}.", series.collective, error.message());
  }
  return prediction;
}

}  // namespace gputopo
