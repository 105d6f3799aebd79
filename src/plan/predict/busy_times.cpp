#include "plan/predict/busy_times.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "base/collections.hpp"
#include "plan/measured/shared_rates.hpp"
#include "plan/place/nearest_nics.hpp"

namespace gputopo {
namespace {

bool enters_by_cpu_and_pcie(const Topology& topology, const Route& route) {
  return route.kind >= PathKind::phb && !route.steps.empty() &&
         topology.links()[route.steps.back().link].kind != LinkKind::c2c;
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

void add_all_pairs(BusyTimes& busy, const Job& job, const std::vector<Job>& groups,
                   double gigabytes) {
  for (const Job& group : groups) {
    // One flow from each GPU to the next loads the switch's links as all pairs would.
    const int size = count_of(group);
    for (int at = 0; size > 1 && at < size; ++at) {
      busy.send(job, *group[at], *group[(at + 1) % size], gigabytes * (size - 1));
    }
    for (const Job& other : groups) {
      if (&other == &group) continue;
      for (const Gpu* from : group) {
        for (const Gpu* to : other) busy.send(job, *from, *to, gigabytes);
      }
    }
  }
}

}  // namespace

void BusyTimes::hop(const Route& route, const Gpu& from, const Gpu& to, double gigabytes) {
  follow(route, gigabytes);
  if (route.steps.empty() && route.peak) {  // partitions of one device
    const LinkGeneration& generation = generation_of(LinkKind::given, from);
    occupy(partitions_[{from.index, to.index}], {Conduit::Kind::device, from.part}, gigabytes,
           route.peak->gbps * generation.efficiency, generation);
  }
  for (const auto& [gpu, way] : {std::pair(&from, Way::out), {&to, Way::in}}) {
    if (const auto step = shared_link(topology_, gpu->part); step && !route.steps.empty()) {
      occupy(shared_[{gpu->part, way}], {Conduit::Kind::link, step->link}, gigabytes,
             topology_.capacity(*step), generation_of(LinkKind::given, *gpu));
    }
  }
  if (!route.peak || route.peak->origin == Origin::assumed) cost_ = cost_.at_best(Footing::loose);
  if (route.kind >= PathKind::phb) cost_ = cost_.at_best(Footing::through_cpus);
}

void BusyTimes::send(const Job& job, const Gpu& from, const Gpu& to, double gigabytes) {
  const std::vector<Route> routes = job_routes(topology_, from, to, job);
  for (const Route& route : routes) hop(route, from, to, gigabytes / count_of(routes));
}

void BusyTimes::ring_inside(const Ring& ring, const RingRoutes& routes, double gigabytes) {
  for (std::size_t at = 0; at < routes.hops.size(); ++at) {
    hop(routes.hops[at], topology_.gpu(ring.gpus[at]),
        topology_.gpu(ring.gpus[(at + 1) % ring.gpus.size()]), gigabytes);
  }
}

void BusyTimes::ring_ends(const Ring& ring, const RingRoutes& routes, double gigabytes) {
  if (routes.in && ring.nic_in) cross(*routes.in, *ring.nic_in, Way::in, gigabytes);
  if (routes.out && ring.nic_out) cross(*routes.out, *ring.nic_out, Way::out, gigabytes);
}

void BusyTimes::all_to_all(const Job& job, int ranks) {
  add_all_pairs(*this, job, groups_by_switch(topology_, job), 1.0 / ranks);
  if (ranks == count_of(job)) return;
  const auto ports = ports_by_gpu(topology_, job);
  const double remote = 1 - static_cast<double>(job.size()) / ranks;
  for (std::size_t at = 0; at < ports.size(); ++at) {
    for (const Way way : {Way::in, Way::out}) spread(*job[at], ports[at], way, remote);
  }
}

void BusyTimes::sendrecv(const Job& job, int ranks) {
  for (std::size_t at = 0; at + 1 < job.size(); ++at) send(job, *job[at], *job[at + 1], 1);
  if (ranks == count_of(job)) return send(job, *job.back(), *job.front(), 1);
  const auto ports = ports_by_gpu(topology_, job);
  // GPUs that are as near to the same NICs divide them, whether or not the others use theirs.
  const auto part_of = [&](std::vector<int> near) {
    const auto sharing = static_cast<std::size_t>(std::ranges::count(ports, near));
    near.resize((near.size() + sharing - 1) / sharing);
    return near;
  };
  spread(*job.front(), part_of(ports.front()), Way::in, 1);
  spread(*job.back(), part_of(ports.back()), Way::out, 1);
}

TrafficCost BusyTimes::cost() const {
  return cost_.limit && !cost_.limit->compared ? cost_.at_best(Footing::loose) : cost_;
}

TrafficCost BusyTimes::cost_of_ports() const {
  double longest = 0;
  for (const auto& [port, busy] : ports_) longest = std::max(longest, busy);
  return {longest, longest * network_generation().efficiency, &network_generation()};
}

void BusyTimes::cross(const Route& route, int port, Way way, double gigabytes) {
  follow(route, gigabytes);
  (way == Way::in ? in_ : out_)[port] += gigabytes;
  const auto& peak = topology_.nics()[port].peak;
  if (!peak) return;
  const LinkGeneration& generation = network_generation();
  occupy(ports_[{port, way}], {Conduit::Kind::port, port}, gigabytes,
         peak->gbps * generation.efficiency, generation);
}

void BusyTimes::spread(const Gpu& gpu, const std::vector<int>& ports, Way way, double gigabytes) {
  for (const int port : ports) {
    const PartId card = topology_.nics()[port].part;
    cross(way == Way::out ? topology_.host_route(gpu.part, card)
                          : topology_.host_route(card, gpu.part),
          port, way, gigabytes / count_of(ports));
  }
}

void BusyTimes::follow(const Route& route, double gigabytes) {
  for (const Step step : route.steps) {
    const Link& link = topology_.links()[step.link];
    occupy(links_[step.channel()], {Conduit::Kind::link, step.link}, gigabytes,
           attained_rate(topology_, link, gpu_), generation_of(link.kind, gpu_));
  }
}

void BusyTimes::occupy(double& busy, Conduit conduit, double gigabytes, double attained,
                       const LinkGeneration& generation) {
  busy += gigabytes / attained;
  cost_ = slower_of(cost_, {busy, busy * generation.efficiency, &generation});
  if (conduit.kind == Conduit::Kind::device && !topology_.part(conduit.id).internal) return;
  const double at_peak = busy * attained / rate_of(topology_, conduit).gbps;
  if (at_peak > seconds_at_peak_ * (1 + 1e-9)) fullest_.clear();
  seconds_at_peak_ = std::max(seconds_at_peak_, at_peak);
  if (at_peak > seconds_at_peak_ * (1 - 1e-9)) fullest_.push_back(conduit);
}

void note_ring_routes(NodeCosts& costs, const Topology& topology, const RingRoutes& routes) {
  if (!std::ranges::all_of(routes.hops, &Route::on_fabric)) costs.over_pcie = true;
  if (routes.in && enters_by_cpu_and_pcie(topology, *routes.in)) costs.nic_via_cpu = true;
}

}  // namespace gputopo
