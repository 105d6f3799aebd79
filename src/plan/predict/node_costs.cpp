#include "plan/predict/node_costs.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/collections.hpp"
#include "plan/measured/shared_rates.hpp"
#include "plan/place/nearest_nics.hpp"
#include "plan/rings/ring_routes.hpp"

namespace gputopo {
namespace {

enum class Way { in, out };

/// The time for which traffic keeps each direction of each link and NIC of a node busy.
class BusyTimes {
 public:
  BusyTimes(const Topology& topology, const Job& job)
      : topology_(topology), job_(job), links_(2 * topology.links().size()) {}

  void hop(const Route& route, const Gpu& from, const Gpu& to, double gigabytes) {
    follow(route, gigabytes);
    if (route.steps.empty() && route.peak) {  // partitions of one device
      const LinkGeneration& generation = generation_of(LinkKind::given, from);
      occupy(partitions_[{from.index, to.index}],
             gigabytes / (route.peak->gbps * generation.efficiency), generation);
    }
    for (const auto& [gpu, way] : {std::pair(&from, Way::out), {&to, Way::in}}) {
      if (const auto step = shared_link(topology_, gpu->part); step && !route.steps.empty()) {
        occupy(shared_[{gpu->part, way}], gigabytes / topology_.capacity(*step),
               generation_of(LinkKind::given, *gpu));
      }
    }
    if (!route.peak || route.peak->origin == Origin::assumed) cost_ = cost_.at_best(Footing::loose);
    if (route.kind >= PathKind::phb) cost_ = cost_.at_best(Footing::through_cpus);
  }

  /// Equal routes take equal shares, so that numbering decides nothing.
  void send(const Gpu& from, const Gpu& to, double gigabytes) {
    const std::vector<Route> routes = job_routes(topology_, from, to, job_);
    for (const Route& route : routes) hop(route, from, to, gigabytes / count_of(routes));
  }

  void cross(const Route& route, int port, Way way, double gigabytes) {
    follow(route, gigabytes);
    const auto& peak = topology_.nics()[port].peak;
    if (!peak) return;
    const LinkGeneration& generation = network_generation();
    occupy(ports_[{port, way}], gigabytes / (peak->gbps * generation.efficiency), generation);
  }

  void spread(const Gpu& gpu, const std::vector<int>& ports, Way way, double gigabytes) {
    for (const int port : ports) {
      const PartId card = topology_.nics()[port].part;
      cross(way == Way::out ? topology_.host_route(gpu.part, card)
                            : topology_.host_route(card, gpu.part),
            port, way, gigabytes / count_of(ports));
    }
  }

  TrafficCost cost() const {
    return cost_.limit && !cost_.limit->compared ? cost_.at_best(Footing::loose) : cost_;
  }

  TrafficCost cost_of_ports() const {
    double longest = 0;
    for (const auto& [port, busy] : ports_) longest = std::max(longest, busy);
    return {longest, longest * network_generation().efficiency, &network_generation()};
  }

 private:
  void follow(const Route& route, double gigabytes) {
    const Gpu& gpu = *job_.front();
    for (const Step step : route.steps) {
      const Link& link = topology_.links()[step.link];
      occupy(links_[step.channel()], gigabytes / attained_rate(topology_, link, gpu),
             generation_of(link.kind, gpu));
    }
  }

  void occupy(double& busy, double seconds, const LinkGeneration& generation) {
    busy += seconds;
    cost_ = slower_of(cost_, {busy, busy * generation.efficiency, &generation});
  }

  const Topology& topology_;
  const Job& job_;
  std::vector<double> links_;  // by channel
  std::map<std::pair<int, Way>, double> ports_;
  std::map<std::pair<int, int>, double> partitions_;
  std::map<std::pair<PartId, Way>, double> shared_;
  TrafficCost cost_;
};

bool enters_by_cpu_and_pcie(const Topology& topology, const Route& route) {
  return route.kind >= PathKind::phb && !route.steps.empty() &&
         topology.links()[route.steps.back().link].kind != LinkKind::c2c;
}

void add_ring_costs(NodeCosts& costs, const Topology& topology, const Job& job,
                    const std::vector<Ring>& rings) {
  BusyTimes whole(topology, job);
  BusyTimes inside(topology, job);
  BusyTimes ends(topology, job);
  const double share = 1.0 / count_of(rings);
  for (const Ring& ring : rings) {
    const RingRoutes routes = routes_of(topology, ring, job);
    const auto gpu_at = [&](std::size_t at) -> const Gpu& {
      return topology.gpu(ring.gpus[at % ring.gpus.size()]);
    };
    for (std::size_t at = 0; at < routes.hops.size(); ++at) {
      for (BusyTimes* busy : {&whole, &inside}) {
        busy->hop(routes.hops[at], gpu_at(at), gpu_at(at + 1), share);
      }
      costs.over_pcie = costs.over_pcie || !routes.hops[at].on_fabric();
    }
    if (routes.in && enters_by_cpu_and_pcie(topology, *routes.in)) costs.nic_via_cpu = true;
    for (BusyTimes* busy : {&whole, &ends}) {
      if (routes.in && ring.nic_in) busy->cross(*routes.in, *ring.nic_in, Way::in, share);
      if (routes.out && ring.nic_out) {
        busy->cross(*routes.out, *ring.nic_out, Way::out, share);
      }
    }
  }
  costs.ring = whole.cost();
  costs.inside = inside.cost();
  costs.network = ends.cost();
  costs.ports = ends.cost_of_ports();
}

// Beside `job`. GPUs below one PCIe switch have the same.
std::vector<std::vector<int>> ports_by_gpu(const Topology& topology, const Job& job) {
  std::map<int, ComputePorts> by_host;
  std::map<std::optional<PartId>, std::vector<int>> by_parent;
  std::vector<std::vector<int>> ports;
  for (const Gpu* gpu : job) {
    const Part& part = topology.part(gpu->part);
    const auto [known, is_new] = by_parent.try_emplace(part.parent);
    if (is_new) {
      const ComputePorts& of_host =
          by_host.try_emplace(part.host, topology, part.host).first->second;
      known->second = of_host.nearest_to(site_of(topology, *gpu));
    }
    ports.push_back(known->second);
  }
  return ports;
}

// Any two GPUs of a group reach each other through the same switch. Others stand alone.
std::vector<Job> groups_by_switch(const Topology& topology, const Job& job) {
  std::set<std::optional<PartId>> without_access;
  for (const Observation& seen : topology.description().observations) {
    if (seen.sign == Sign::peer_access_off) without_access.insert({seen.part, seen.other});
  }
  const auto to_switch = [&](Step step) {
    return topology.part(topology.head(step)).kind == PartKind::fabric_switch;
  };
  std::map<std::pair<PartId, int>, Job> groups;
  for (const Gpu* gpu : job) {
    const auto steps = topology.fabric_steps(gpu->part);
    const bool plain = gpu->slice == Slice::whole && !without_access.contains(gpu->part) &&
                       !steps.empty() && std::ranges::all_of(steps, to_switch);
    groups[plain ? std::pair{topology.head(steps[0]), 0} : std::pair{gpu->part, gpu->index}]
        .push_back(gpu);
  }
  std::vector<Job> found;
  for (auto& group : groups) found.push_back(std::move(group.second));
  return found;
}

void add_all_pairs(BusyTimes& busy, const std::vector<Job>& groups, double gigabytes) {
  for (const Job& group : groups) {
    // One flow from each GPU to the next loads the switch's links as all pairs would.
    const int size = count_of(group);
    for (int at = 0; size > 1 && at < size; ++at) {
      busy.send(*group[at], *group[(at + 1) % size], gigabytes * (size - 1));
    }
    for (const Job& other : groups) {
      if (&other == &group) continue;
      for (const Gpu* from : group) {
        for (const Gpu* to : other) busy.send(*from, *to, gigabytes);
      }
    }
  }
}

// `ports` is empty for a job on one node.
TrafficCost all_to_all_cost(const Topology& topology, const Job& job,
                            const std::vector<std::vector<int>>& ports, int ranks) {
  BusyTimes busy(topology, job);
  add_all_pairs(busy, groups_by_switch(topology, job), 1.0 / ranks);
  const double remote = 1 - static_cast<double>(job.size()) / ranks;
  for (std::size_t at = 0; at < ports.size(); ++at) {
    for (const Way way : {Way::in, Way::out}) busy.spread(*job[at], ports[at], way, remote);
  }
  return busy.cost();
}

TrafficCost sendrecv_cost(const Topology& topology, const Job& job,
                          const std::vector<std::vector<int>>& ports) {
  BusyTimes busy(topology, job);
  for (std::size_t at = 0; at + 1 < job.size(); ++at) busy.send(*job[at], *job[at + 1], 1);
  if (ports.empty()) {
    busy.send(*job.back(), *job.front(), 1);
    return busy.cost();
  }
  // GPUs that are as near to the same NICs divide them, whether or not the others use theirs.
  const auto part_of = [&](std::vector<int> near) {
    const auto sharing = static_cast<std::size_t>(std::ranges::count(ports, near));
    near.resize((near.size() + sharing - 1) / sharing);
    return near;
  };
  busy.spread(*job.front(), part_of(ports.front()), Way::in, 1);
  busy.spread(*job.back(), part_of(ports.back()), Way::out, 1);
  return busy.cost();
}

std::optional<TrafficCost> nvls_cost(const Topology& topology, const Job& job) {
  if (job.size() < 3) return std::nullopt;  // a pair gains nothing from the switch
  BusyTimes busy(topology, job);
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

NodeCosts node_costs(const NodeKind& kind, const std::vector<Ring>& rings, int ranks) {
  const Topology& topology = kind.topology;
  Job job;
  for (const int index : kind.gpus) job.push_back(&topology.gpu(index));
  std::vector<std::vector<int>> ports;
  if (ranks > count_of(job)) ports = ports_by_gpu(topology, job);

  NodeCosts costs;
  add_ring_costs(costs, topology, job, rings);
  costs.all_to_all = all_to_all_cost(topology, job, ports, ranks);
  costs.sendrecv = sendrecv_cost(topology, job, ports);
  costs.nvls = nvls_cost(topology, job);
  return costs;
}

}  // namespace gputopo
