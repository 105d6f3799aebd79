#include "plan/rings/ring_routes.hpp"

#include <fmt/format.h>

#include "base/collections.hpp"
#include "gputopo/error.hpp"
#include "gputopo/measured_topology.hpp"
#include "gputopo/placement.hpp"
#include "plan/cluster/peer_access.hpp"
#include "plan/predict/generations.hpp"

namespace gputopo {
namespace {

PartId card_of_port(const Topology& topology, int port) {
  if (port >= 0 && port < count_of(topology.nics())) return topology.nics()[port].part;
  throw InputError(
      fmt::format("a ring names NIC {}, and the node has {}", port, topology.nics().size()));
}

LinkKind first_link_kind(const Topology& topology, const Route& route) {
  return route.steps.empty() ? LinkKind::given : topology.links()[route.steps.front().link].kind;
}

}  // namespace

std::vector<Route> job_routes(const Topology& topology, const Gpu& from, const Gpu& to,
                              const Job& job) {
  std::vector<Route> routes = topology.equal_routes(from, to, job);
  // A given rate is of the whole way, and a relay needs no access between the ends.
  const bool needs_access =
      routes[0].kind != PathKind::relay && first_link_kind(topology, routes[0]) != LinkKind::given;
  if (needs_access && peer_access_seen_off(topology, from, to))
    return {topology.staged_route(from, to)};
  return routes;
}

std::optional<Route> relay_to_nic(const Topology& topology, const Gpu& from, int nic,
                                  const Job& job) {
  const PartId card = card_of_port(topology, nic);
  if (topology.part(card).host != topology.part(from.part).host) return std::nullopt;
  for (const Gpu* relay : job) {
    if (topology.root_of(relay->part) != topology.root_of(card)) continue;
    const Route onward = topology.host_route(relay->part, card);
    if (onward.kind > PathKind::pxb) continue;
    Route route = job_routes(topology, from, *relay, job).front();
    if (route.kind > PathKind::switched || first_link_kind(topology, route) != LinkKind::nvlink)
      continue;
    append(route.steps, onward.steps);
    return Route{PathKind::relay,
                 std::move(route.steps),
                 route.peak->gbps < onward.peak->gbps ? route.peak : onward.peak,
                 {relay->index}};
  }
  return std::nullopt;
}

RingRoutes routes_of(const Topology& topology, const Ring& ring, const Job& job) {
  RingRoutes routes;
  const int size = count_of(ring.gpus);
  if (size == 0) return routes;
  for (int i = 0; i < (ring.nic_in || ring.nic_out ? size - 1 : size); ++i) {
    auto equal = job_routes(topology, topology.gpu(ring.gpus[i]),
                            topology.gpu(ring.gpus[(i + 1) % size]), job);
    const int way = i < count_of(ring.ways) ? ring.ways[i] : 0;
    routes.hops.push_back(std::move(equal[way >= 0 && way < count_of(equal) ? way : 0]));
  }
  if (ring.nic_in) {
    routes.in = topology.host_route(card_of_port(topology, *ring.nic_in),
                                    topology.gpu(ring.gpus.front()).part);
  }
  if (!ring.nic_out) return routes;
  const Gpu& last = topology.gpu(ring.gpus.back());
  routes.out = topology.host_route(last.part, card_of_port(topology, *ring.nic_out));
  if (routes.out->kind > PathKind::pix && !has(nearest_nics(topology, last), *ring.nic_out)) {
    if (auto relayed = relay_to_nic(topology, last, *ring.nic_out, job)) routes.out = relayed;
  }
  return routes;
}

double attained_rate(const Topology& topology, const Link& link, const Gpu& gpu) {
  const bool measured = link.peak.origin == Origin::reported && is_measured(topology);
  return link.peak.gbps * (measured ? 1 : generation_of(link.kind, gpu).efficiency);
}

}  // namespace gputopo
