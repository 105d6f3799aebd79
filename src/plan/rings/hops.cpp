#include "plan/rings/hops.hpp"

#include <fmt/format.h>

#include <map>

#include "base/message.hpp"
#include "base/text.hpp"
#include "gputopo/error.hpp"
#include "gputopo/placement.hpp"
#include "plan/measured/shared_rates.hpp"
#include "plan/predict/generations.hpp"

namespace gputopo {
namespace {

// Numbers channels and vertices in order of first use, so that like jobs give equal problems.
class ProblemBuilder {
 public:
  // With a GPU, the capacities are what such GPUs attain.
  ProblemBuilder(const Topology& topology, const Gpu* attaining)
      : topology_(topology),
        attaining_(attaining),
        vertices_(topology.parts().size(), -1),
        channels_(2 * topology.links().size(), -1) {}

  void add_stop(PartId part) { problem_.stops.push_back(vertex(part)); }

  void add_hop(int from, int to, const Route& route, int way = 0) {
    Hop& hop = problem_.hops.emplace_back(Hop{from, to, {}, route.kind > PathKind::switched});
    hop.way = way;
    hop.channels.reserve(route.steps.size());
    for (const Step step : route.steps) {
      int& channel = channels_[step.channel()];
      if (channel < 0) {
        channel = count_of(problem_.channels);
        problem_.channels.push_back({vertex(topology_.head({step.link, !step.forward})),
                                     vertex(topology_.head(step)), capacity(step)});
      }
      hop.channels.push_back(channel);
    }
  }

  // A channel each way, which all the stop's hops so far cross.
  void add_shared_link(int stop, Step step) {
    const int out = count_of(problem_.channels);
    const int near = problem_.vertices++, far = problem_.vertices++;
    problem_.channels.insert(problem_.channels.end(),
                             {{near, far, capacity(step)}, {far, near, capacity(step)}});
    for (Hop& hop : problem_.hops) {
      if (hop.from == stop) hop.channels.push_back(out);
      if (hop.to == stop) hop.channels.push_back(out + 1);
    }
  }

  // The network is one more stop, with a hop to and from each stop by each of its own NICs.
  void add_network(const std::vector<Job>& stops) {
    const int network = count_of(stops);
    problem_.stops.push_back(problem_.vertices++);
    for (int stop = 0; stop < network; ++stop) {
      const Gpu& gpu = *stops[stop].front();
      for (const int nic : nearest_nics(topology_, gpu)) {
        const PartId card = topology_.nics()[nic].part;
        const int port = port_channels(nic);
        add_hop(stop, network, topology_.host_route(gpu.part, card));
        extend_to_network(nic, port);
        add_hop(network, stop, topology_.host_route(card, gpu.part));
        extend_to_network(nic, port + 2);
      }
    }
  }

  // A way out by each NIC that is another stop's own.
  void add_relays_to_nics(const std::vector<Job>& stops, const Job& job) {
    for (int stop = 0; stop < count_of(stops); ++stop) {
      const Gpu& gpu = *stops[stop].front();
      const auto own = nearest_nics(topology_, gpu);
      for (const auto& [nic, port] : ports_) {
        const auto route = has(own, nic) ? std::nullopt : relay_to_nic(topology_, gpu, nic, job);
        if (!route) continue;
        add_hop(stop, count_of(stops), *route);
        extend_to_network(nic, port);
      }
    }
  }

  const RingProblem& problem() const { return problem_; }
  RingProblem take() { return std::move(problem_); }

 private:
  // The first of two channels out and two back. Each port has a vertex, since the ports of one
  // card would else pass for one link where the packing folds directions together.
  int port_channels(int nic) {
    const auto [entry, is_new] = ports_.try_emplace(nic, count_of(problem_.channels));
    if (is_new) {
      const double peak = peak_of(topology_.nics()[nic]);
      const int card = vertex(topology_.nics()[nic].part);
      const int port = problem_.vertices++;
      const int network = problem_.stops.back();
      problem_.channels.insert(
          problem_.channels.end(),
          {{card, port, peak}, {port, network, peak}, {network, port, peak}, {port, card, peak}});
    }
    return entry->second;
  }

  // Every ring has one hop out and one in, so neither counts as indirect.
  void extend_to_network(int nic, int first_channel) {
    Hop& hop = problem_.hops.back();
    hop.channels.insert(hop.channels.end(), {first_channel, first_channel + 1});
    hop.indirect = false;
    hop.nic = nic;
    hop.rail = rail_of(topology_, nic);
  }

  double capacity(Step step) const {
    return attaining_ ? attained_rate(topology_, topology_.links()[step.link], *attaining_)
                      : topology_.capacity(step);
  }

  int vertex(PartId part) {
    if (vertices_[part] < 0) vertices_[part] = problem_.vertices++;
    return vertices_[part];
  }

  const Topology& topology_;
  const Gpu* attaining_;
  std::vector<int> vertices_;
  std::vector<int> channels_;
  std::map<int, int> ports_;
  RingProblem problem_;
};

}  // namespace

std::optional<HopClass> class_of(PathKind kind) {
  if (kind == PathKind::network) return std::nullopt;
  if (kind <= PathKind::relay) return HopClass::fabric;
  return kind == PathKind::multi_hop ? HopClass::multi_hop : HopClass::pcie;
}

int rail_of(const Topology& topology, int nic) {
  const auto host_of = [&](const Nic& each) { return topology.part(each.part).host; };
  const auto nics = topology.nics();
  return static_cast<int>(std::ranges::count(nics.first(nic), host_of(nics[nic]), host_of));
}

double peak_of(const Nic& nic) {
  if (nic.peak) return nic.peak->gbps;
  throw InputError(say("the speed of NIC {} is unknown; give it, as in {}", in_quotes(nic.name),
                       Remedy{Option::nic_speed, "400Gb/s"}));
}

Ring PosedRings::ring_of(Tour tour) const {
  const int network = count_of(stops);
  Ring ring;
  const auto entry =
      std::ranges::find(tour, network, [&](int hop) { return problem.hops[hop].from; });
  if (entry != tour.end()) {
    ring.nic_in = problem.hops[*entry].nic;
    std::rotate(tour.begin(), entry, tour.end());
    tour.erase(tour.begin());
    ring.nic_out = problem.hops[tour.back()].nic;
  }
  for (const int hop : tour) {
    Job gpus = stops[problem.hops[hop].from];
    if (!passengers.gpus.empty() && gpus.front() == passengers.stand_ins.front()) {
      const bool leaves = problem.hops[hop].to == network;
      gpus.insert(leaves ? gpus.begin() : gpus.end(), passengers.gpus.begin(),
                  passengers.gpus.end());
    }
    for (const Gpu* gpu : gpus) ring.gpus.push_back(gpu->index);
    ring.ways.resize(ring.gpus.size());
    ring.ways.back() = problem.hops[hop].way;
  }
  if (std::ranges::count(ring.ways, 0) == count_of(ring.ways)) ring.ways.clear();
  return ring;
}

Job job_of(const Topology& topology, std::vector<int> indices) {
  std::ranges::sort(indices);
  if (const auto twice = std::ranges::adjacent_find(indices); twice != indices.end()) {
    throw InputError(fmt::format("GPU {} is listed twice; list it once", *twice));
  }
  Job job;
  for (const int index : indices) job.push_back(&topology.gpu(index));
  return job;
}

// Relays depend on the job, so they are not remembered.
const std::vector<Route>& HopTable::routes(const Gpu& from, const Gpu& to, const Job& job) {
  const auto [entry, is_new] = routes_.try_emplace(std::int64_t{from.index} << 32 | to.index);
  if (is_new && topology_.route(from, to).kind != PathKind::relay) {
    entry->second = job_routes(topology_, from, to, job);
  }
  if (!entry->second.empty()) return entry->second;
  return routes_of_job_ = job_routes(topology_, from, to, job);
}

std::optional<RingProblem> HopTable::problem_for(const std::vector<Job>& stops, const Job& job,
                                                 HopClass hop_class, Closing closing,
                                                 Detail detail) {
  ProblemBuilder builder(topology_, rates_ == Rates::attained ? job.front() : nullptr);
  for (const Job& stop : stops) builder.add_stop(stop.front()->part);
  for (int from = 0; from < count_of(stops); ++from) {
    for (int to = 0; to < count_of(stops); ++to) {
      if (from == to) continue;
      const auto& ways = routes(*stops[from].front(), *stops[to].front(), job);
      const auto needed = class_of(ways.front().kind);
      if (!needed || *needed > hop_class) continue;
      for (int way = 0; way < (detail.equal_routes ? count_of(ways) : 1); ++way)
        builder.add_hop(from, to, ways[way], way);
    }
  }
  // A ring visits the network once, so it cannot join islands.
  if (builder.problem().islands(true) > 1) return std::nullopt;
  for (int stop = 0; stop < count_of(stops); ++stop) {
    if (const auto step = shared_link(topology_, stops[stop].front()->part))
      builder.add_shared_link(stop, *step);
  }
  if (closing == Closing::through_network) builder.add_network(stops);
  if (detail.relays_to_nics) builder.add_relays_to_nics(stops, job);
  return builder.take();
}

std::optional<PosedRings> HopTable::pose(const Job& job, HopClass last, std::int64_t& steps,
                                         Closing closing, Detail detail) {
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
  if (rates_ == Rates::attained) {
    posed.internal_peak *= generation_of(LinkKind::given, *job.front()).efficiency;
  }
  if (posed.stops.size() == 1 && closing == Closing::inside) return posed;
  if (detail.folds_passengers) {
    // With more of them than rings, one never leaves the node, and so limits the total as all do.
    const int kept = closing == Closing::inside ? 2 : max_rings + 2;
    posed.passengers = fold_passengers(topology_, posed.stops, kept);
  }
  for (const HopClass hop_class : {HopClass::fabric, HopClass::multi_hop, HopClass::pcie}) {
    if (hop_class > last) break;
    steps += 40 * count_of(posed.stops) * count_of(posed.stops);
    auto problem = problem_for(posed.stops, job, hop_class, closing, detail);
    if (!problem || problem->hops.size() == posed.problem.hops.size()) continue;
    posed.problem = std::move(*problem);
    // Attained rates have no common measure, so they take many rings, for each set in a search.
    posed.problem.thrifty = rates_ == Rates::attained;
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
