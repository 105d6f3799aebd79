#include "support/ring_oracle.hpp"

#include <algorithm>
#include <functional>
#include <limits>

namespace gputopo::test {
namespace {

using Loads = std::vector<int>;

Loads loads_of(const Topology& topology, const std::vector<Ring>& rings) {
  Loads loads(2 * topology.links().size());
  for (const Ring& ring : rings) {
    for (const Route& hop : hops_of(topology, ring)) {
      for (const Step step : hop.steps) ++loads[step.channel()];
    }
  }
  return loads;
}

double peak_at(const Topology& topology, const Loads& loads, std::size_t rings) {
  double share = std::numeric_limits<double>::infinity();
  for (std::size_t i = 0; i < loads.size(); ++i) {
    if (loads[i] > 0) share = std::min(share, topology.links()[i / 2].peak.gbps / loads[i]);
  }
  return share * static_cast<double>(rings);
}

}  // namespace

std::vector<Route> hops_of(const Topology& topology, const Ring& ring) {
  std::vector<const Gpu*> job;
  for (const Gpu& gpu : topology.gpus()) {
    if (std::ranges::count(ring.gpus, gpu.index) > 0) job.push_back(&gpu);
  }
  std::vector<Route> hops;
  for (std::size_t i = 0; i + (ring.nic_out ? 1 : 0) < job.size(); ++i) {
    const Gpu &from = topology.gpu(ring.gpus[i]),
              &to = topology.gpu(ring.gpus[(i + 1) % job.size()]);
    hops.push_back(topology.equal_routes(from, to, job).at(ring.ways.empty() ? 0 : ring.ways[i]));
  }
  return hops;
}

HopClass class_of_ring(const Topology& topology, const Order& ring) {
  HopClass needed = HopClass::fabric;
  for (const Route& hop : hops_of(topology, {ring})) {
    if (!hop.on_fabric()) return HopClass::pcie;
    if (hop.kind == PathKind::multi_hop) needed = HopClass::multi_hop;
  }
  return needed;
}

double peak_of_rings(const Topology& topology, const std::vector<Ring>& rings) {
  return peak_at(topology, loads_of(topology, rings), rings.size());
}

std::vector<Order> all_rings(const Topology& topology, Order gpus) {
  std::vector<std::vector<Order>> by_class(3);
  do {
    by_class[static_cast<int>(class_of_ring(topology, gpus))].push_back(gpus);
  } while (std::next_permutation(gpus.begin() + 1, gpus.end()));
  return *std::ranges::find_if(by_class, [](const auto& rings) { return !rings.empty(); });
}

double best_peak_by_listing(const Topology& topology, const std::vector<Order>& rings, int most) {
  std::vector<Loads> each;
  for (const Order& ring : rings) each.push_back(loads_of(topology, {Ring{ring}}));
  double best = 0;
  std::function<void(std::size_t, const Loads&, int)> add;
  add = [&](std::size_t first, const Loads& loads, int size) {
    for (std::size_t ring = first; ring < each.size() && size <= most; ++ring) {
      Loads more = loads;
      for (std::size_t i = 0; i < more.size(); ++i) more[i] += each[ring][i];
      best = std::max(best, peak_at(topology, more, size));
      add(ring, more, size + 1);
    }
  };
  add(0, Loads(each.front().size()), 1);
  return best;
}

}  // namespace gputopo::test
