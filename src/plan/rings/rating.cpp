#include "plan/rings/rating.hpp"

#include "gputopo/measured_topology.hpp"

#include <fmt/format.h>

#include <functional>
#include <map>

#include "gputopo/error.hpp"
#include "plan/measured/shared_rates.hpp"
#include "plan/place/nearest_nics.hpp"
#include "plan/rings/hops.hpp"
#include "plan/rings/link_words.hpp"

namespace gputopo {
namespace {

// How many rings cross each direction of each link, port and pair of partitions.
class RingLoads {
 public:
  RingLoads(const Topology& topology, const std::vector<Ring>& rings)
      : topology_(topology), rings_(count_of(rings)) {
    for (const Ring& ring : rings) append(gpus_, ring.gpus);
    gpus_ = sorted_unique(gpus_);
    job_ = job_of(topology, gpus_);
    for (const Ring& ring : rings) {
      if (!ring.gpus.empty()) add(ring);
    }
  }

  HopClass hop_class() const { return hop_class_; }

  const std::vector<int>& gpus() const { return gpus_; }
  const Job& job() const { return job_; }

  bool uses_port(Conduit port) const {
    return loads_.contains({port, 0}) || loads_.contains({port, 1});
  }

  double peak() const {
    double least = no_arc;
    for (const auto& [place, load] : loads_) least = std::min(least, full_at(load));
    return least;
  }

  std::vector<Conduit> full() const {
    const double limit = peak() * (1 + 1e-9);
    std::vector<Conduit> result;
    for (const auto& [place, load] : loads_) {
      if (full_at(load) <= limit) result.push_back(place.first);
    }
    return sorted_unique(result);
  }

 private:
  struct Load {
    double capacity = 0;
    int rings = 0;
  };

  double full_at(const Load& load) const { return load.capacity * rings_ / load.rings; }

  void add(const Ring& ring) {
    const RingRoutes routes = routes_of(topology_, ring, job_);
    for (std::size_t i = 0; i < routes.hops.size(); ++i) {
      add_hop(topology_.gpu(ring.gpus[i]), topology_.gpu(ring.gpus[(i + 1) % ring.gpus.size()]),
              routes.hops[i]);
    }
    if (routes.in) add_port(*ring.nic_in, ring.gpus.front(), *routes.in, true);
    if (routes.out) add_port(*ring.nic_out, ring.gpus.back(), *routes.out, false);
  }

  void add_hop(const Gpu& from, const Gpu& to, const Route& route) {
    const auto needed = class_of(route.kind);
    if (!needed) {
      throw Unavailable(
          fmt::format("a ring steps from GPU {} to GPU {}, on hosts that no fabric joins",
                      from.index, to.index));
    }
    hop_class_ = std::max(hop_class_, *needed);
    if (route.kind == PathKind::partition && route.peak) {
      cross({Conduit::Kind::device, from.part}, std::int64_t{from.index} << 32 | to.index,
            route.peak->gbps);
    }
    for (const int end : {0, 1}) {
      const PartId part = (end == 0 ? from : to).part;
      if (const auto step = shared_link(topology_, part); step && !route.steps.empty())
        cross({Conduit::Kind::link, step->link}, -1 - 2 * part - end, topology_.capacity(*step));
    }
    add_steps(route);
  }

  void add_port(int port, int gpu, const Route& route, bool inward) {
    if (route.kind == PathKind::network) {
      throw Unavailable(fmt::format("a ring joins GPU {} to a NIC of another host", gpu));
    }
    cross({Conduit::Kind::port, port}, inward ? 1 : 0, peak_of(topology_.nics()[port]));
    add_steps(route);
  }

  void add_steps(const Route& route) {
    for (const Step step : route.steps) {
      cross({Conduit::Kind::link, step.link}, step.channel(), topology_.capacity(step));
    }
  }

  void cross(Conduit conduit, std::int64_t direction, double capacity) {
    ++loads_.try_emplace({conduit, direction}, Load{capacity}).first->second.rings;
  }

  const Topology& topology_;
  int rings_;
  std::vector<int> gpus_;
  Job job_;
  HopClass hop_class_ = HopClass::fabric;
  std::map<std::pair<Conduit, std::int64_t>, Load> loads_;
};

// A PCIe link of unknown speed above a switch or NIC is given just the speed of what it feeds.
bool merely_keeps_up(const Topology& topology, Conduit conduit) {
  if (conduit.kind != Conduit::Kind::link) return false;
  const Link& link = topology.links()[conduit.id];
  return link.kind == LinkKind::pcie && link.peak.origin == Origin::assumed &&
         topology.part(link.b).kind != PartKind::gpu;
}

std::vector<Conduit> own_conduits(const Topology& topology, const std::vector<int>& gpus) {
  std::vector<Conduit> ports;
  for (const int port : own_ports(topology, gpus)) ports.push_back({Conduit::Kind::port, port});
  return ports;
}

// Leaves out what is full without being the limit, as long as something is left.
std::vector<Conduit> limiting(const Topology& topology, const RingLoads& loads) {
  std::vector<Conduit> full = loads.full();
  const auto leave_out = [&](auto incidental) {
    if (!std::ranges::all_of(full, incidental)) std::erase_if(full, incidental);
  };
  const auto is_port = [](Conduit conduit) { return conduit.kind == Conduit::Kind::port; };
  leave_out([&](Conduit conduit) { return merely_keeps_up(topology, conduit); });
  const auto ports = own_conduits(topology, loads.gpus());
  if (std::ranges::includes(full, ports)) {
    leave_out(std::not_fn(is_port));
  } else if (!std::ranges::all_of(ports, [&](Conduit port) { return loads.uses_port(port); })) {
    leave_out(is_port);
  }
  return full;
}

}  // namespace

RatedRings rate_rings(const Topology& topology, const std::vector<Ring>& rings) {
  const RingLoads loads(topology, rings);
  std::vector<Conduit> full = limiting(topology, loads);
  if (full.empty()) return {};
  RatedRings rated{loads.peak(), loads.hop_class(), in_words(topology, full)};
  std::erase_if(
      full, [&](Conduit conduit) { return rate_of(topology, conduit).origin != Origin::assumed; });
  if (!full.empty()) {
    rated.notes.push_back(std::string(is_measured(topology) ? "the ring rate" : "the ring peak") +
                          " rests on the assumed speed of " + in_words(topology, full));
  }
  if (rated.hop_class == HopClass::pcie && std::ranges::any_of(loads.job(), &Gpu::fabric_unknown)) {
    rated.notes.emplace_back(
        "the rings take PCIe, but the source is silent on NVLink and xGMI, so the real peak may be "
        "far higher");
  }
  return rated;
}

}  // namespace gputopo
