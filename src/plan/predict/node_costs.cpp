#include "plan/predict/node_costs.hpp"

#include <algorithm>

#include "base/collections.hpp"
#include "plan/predict/busy_times.hpp"

namespace gputopo {
namespace {

void add_ring_costs(NodeCosts& costs, const Topology& topology, const Job& job,
                    const std::vector<Ring>& rings) {
  BusyTimes whole(topology, *job.front()), inside(whole), ends(whole);
  const double share = 1.0 / count_of(rings);
  for (const Ring& ring : rings) {
    const RingRoutes routes = routes_of(topology, ring, job);
    note_ring_routes(costs, topology, routes);
    for (BusyTimes* busy : {&whole, &inside}) busy->ring_inside(ring, routes, share);
    for (BusyTimes* busy : {&whole, &ends}) busy->ring_ends(ring, routes, share);
  }
  costs.ring = whole.cost();
  costs.inside = inside.cost();
  costs.network = ends.cost();
  costs.ports = ends.cost_of_ports();
}

std::optional<TrafficCost> nvls_cost(const Topology& topology, const Job& job) {
  if (job.size() < 3) return std::nullopt;  // a pair gains nothing from the switch
  BusyTimes busy(topology, *job.front());
  double share = 1;
  for (std::size_t at = 0; at < job.size(); ++at) {
    const Gpu& from = *job[at];
    const Gpu& to = *job[(at + 1) % job.size()];
    const Route route = job_routes(topology, from, to, job).front();
    if (route.kind != PathKind::switched) return std::nullopt;
    const LinkGeneration& link = generation_of(topology.links()[route.steps[0].link].kind, from);
    if (link.nvls_efficiency == 0) return std::nullopt;
    share = std::min(share, link.nvls_efficiency / link.efficiency);
    busy.hop(route, from, to, 1);
  }
  return busy.cost().at_share(share);
}

}  // namespace

TrafficCost TrafficCost::at_best(Footing other) const {
  return {seconds, at_peak, limit, std::max(footing, other)};
}

TrafficCost slower_of(const TrafficCost& a, const TrafficCost& b) {
  TrafficCost slower = b.seconds > a.seconds ? b.at_best(a.footing) : a.at_best(b.footing);
  slower.at_peak = std::max(a.at_peak, b.at_peak);
  return slower;
}

TrafficCost with_uplinks(const TrafficCost& cost, double seconds_at_peak) {
  const double seconds = seconds_at_peak / network_generation().efficiency;
  const bool limits = seconds > cost.seconds * (1 + 1e-9);
  return slower_of(cost, {limits ? seconds : 0, seconds_at_peak, &network_generation(),
                          limits ? Footing::loose : Footing::firm});
}

NodeCosts node_costs(const NodeKind& kind, const std::vector<Ring>& rings, int ranks) {
  const Topology& topology = kind.topology;
  Job job;
  for (const int index : kind.gpus) job.push_back(&topology.gpu(index));

  NodeCosts costs;
  add_ring_costs(costs, topology, job, rings);
  BusyTimes to_all(topology, *job.front()), to_next(to_all);
  to_all.all_to_all(job, ranks);
  to_next.sendrecv(job, ranks);
  costs.all_to_all = to_all.cost();
  costs.sendrecv = to_next.cost();
  costs.nvls = nvls_cost(topology, job);
  return costs;
}

}  // namespace gputopo
