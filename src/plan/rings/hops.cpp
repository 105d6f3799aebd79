#include "plan/rings/hops.hpp"

#include <fmt/format.h>

#include "gputopo/error.hpp"

namespace gputopo {
namespace {

std::optional<HopClass> class_of(PathKind kind) {
  if (kind == PathKind::network) return std::nullopt;
  if (kind <= PathKind::relay) return HopClass::fabric;
  return kind == PathKind::multi_hop ? HopClass::multi_hop : HopClass::pcie;
}

// Numbers channels and vertices in order of first use, so that like jobs give equal problems.
class ProblemBuilder {
 public:
  explicit ProblemBuilder(const Topology& topology)
      : topology_(topology),
        vertices_(topology.parts().size(), -1),
        channels_(2 * topology.links().size(), -1) {}

  void add_stop(PartId part) { problem_.stops.push_back(vertex(part)); }

  void add_hop(int from, int to, const Route& route) {
    Hop& hop = problem_.hops.emplace_back(Hop{from, to, {}, route.kind > PathKind::switched});
    hop.channels.reserve(route.steps.size());
    for (const Step step : route.steps) {
      int& channel = channels_[step.channel()];
      if (channel < 0) {
        channel = count_of(problem_.channels);
        problem_.channels.push_back({vertex(topology_.head({step.link, !step.forward})),
                                     vertex(topology_.head(step)), topology_.capacity(step)});
      }
      hop.channels.push_back(channel);
    }
  }

  RingProblem take() { return std::move(problem_); }

 private:
  int vertex(PartId part) {
    if (vertices_[part] < 0) vertices_[part] = problem_.vertices++;
    return vertices_[part];
  }

  const Topology& topology_;
  std::vector<int> vertices_;
  std::vector<int> channels_;
  RingProblem problem_;
};

}  // namespace

Job job_of(const Topology& topology, std::vector<int> indices) {
  std::ranges::sort(indices);
  if (const auto twice = std::ranges::adjacent_find(indices); twice != indices.end()) {
    throw InputError(fmt::format("GPU {} is listed twice; list it once", *twice));
  }
  Job job;
  for (const int index : indices) job.push_back(&topology.gpu(index));
  return job;
}

const Route& HopTable::route(const Gpu& from, const Gpu& to) {
  const auto [entry, is_new] = routes_.try_emplace(std::int64_t{from.index} << 32 | to.index);
  if (is_new) entry->second = topology_.route(from, to);
  return entry->second;
}

RingProblem HopTable::problem_for(const std::vector<Job>& stops, const Job& job,
                                  HopClass hop_class) {
  ProblemBuilder builder(topology_);
  for (const Job& stop : stops) builder.add_stop(stop.front()->part);
  for (int from = 0; from < count_of(stops); ++from) {
    for (int to = 0; to < count_of(stops); ++to) {
      if (from == to) continue;
      const Gpu& source = *stops[from].front();
      const Gpu& target = *stops[to].front();
      const auto offer = [&](const Route& way) {
        const auto needed = class_of(way.kind);
        if (needed && *needed <= hop_class) builder.add_hop(from, to, way);
      };
      const Route& usual = route(source, target);
      if (usual.kind == PathKind::relay) {
        offer(topology_.route(source, target, job));
      } else {
        offer(usual);
      }
    }
  }
  return builder.take();
}

std::optional<PosedRings> HopTable::pose(const Job& job, HopClass last, std::int64_t& steps) {
  PosedRings posed;
  for (const Gpu* gpu : job) {
    const auto stop = std::ranges::find_if(posed.stops, [&](const Job& other) {
      return other.front()->part == gpu->part && gpu->slice != Slice::mig &&
             other.front()->slice != Slice::mig;
    });
    if (stop == posed.stops.end()) {
      posed.stops.push_back({gpu});
    } else {
      stop->push_back(gpu);
      posed.internal_peak = std::min(posed.internal_peak, topology_.part(gpu->part).internal->gbps);
    }
  }
  if (posed.stops.size() == 1) return posed;
  for (const HopClass hop_class : {HopClass::fabric, HopClass::multi_hop, HopClass::pcie}) {
    if (hop_class > last) break;
    steps += 40 * count_of(posed.stops) * count_of(posed.stops);
    RingProblem problem = problem_for(posed.stops, job, hop_class);
    if (problem.hops.size() == posed.problem.hops.size()) continue;
    posed.problem = std::move(problem);
    if (posed.problem.islands(true) > 1) continue;
    std::vector<double> costs(posed.problem.hops.size());
    PricedTour found = cheapest_tour(posed.problem, costs, {}, Effort::thorough, steps);
    if (found.tour.empty()) {
      posed.class_proven = posed.class_proven && found.proven;
      continue;
    }
    posed.hop_class = hop_class;
    posed.first = std::move(found.tour);
    return posed;
  }
  return std::nullopt;
}

}  // namespace gputopo
