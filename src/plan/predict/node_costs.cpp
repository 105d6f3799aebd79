#include "plan/predict/node_costs.hpp"

#include <map>
#include <utility>

#include "gputopo/measured_topology.hpp"
#include "gputopo/placement.hpp"

namespace gputopo {
namespace {

enum class Way { in, out };

// A measured rate has the link's efficiency in it already, which must not count twice.
double peak_of_link(const Topology& topology, const Link& link, const LinkGeneration& generation) {
  const bool measured = link.peak.origin == Origin::reported && is_measured(topology);
  return measured ? link.peak.gbps / generation.efficiency : link.peak.gbps;
}

/// The time for which traffic keeps each direction of each link and NIC of a node busy.
class BusyTimes {
 public:
  BusyTimes(const Topology& topology, const std::vector<const Gpu*>& job)
      : topology_(topology), job_(job), links_(2 * topology.links().size()) {}

  void send(const Gpu& from, const Gpu& to, double gigabytes) {
    const Route route = topology_.route(from, to, job_);
    Latency hop = follow(route, from, gigabytes);
    if (route.steps.empty() && route.peak) {  // partitions of one device
      const LinkGeneration& generation = generation_of(LinkKind::given, from);
      occupy(partitions_[{from.index, to.index}], gigabytes / route.peak->gbps, generation);
      hop = generation.hop;
    }
    slowest_hop_.raise_to(hop * static_cast<double>(1 + route.via.size()));
  }

  void cross(const Gpu& gpu, int position, Way way, double gigabytes) {
    const Nic& nic = topology_.nics()[position];
    follow(way == Way::out ? topology_.host_route(gpu.part, nic.part)
                           : topology_.host_route(nic.part, gpu.part),
           gpu, gigabytes);
    if (nic.peak) occupy(ports_[{position, way}], gigabytes / nic.peak->gbps, network_generation());
  }

  double longest() const { return longest_; }
  const LinkGeneration* limit() const { return limit_; }
  Latency slowest_hop() const { return slowest_hop_; }

 private:
  Latency follow(const Route& route, const Gpu& gpu, double gigabytes) {
    Latency hop;
    for (const Step step : route.steps) {
      const LinkGeneration& generation = generation_of(topology_.links()[step.link].kind, gpu);
      occupy(links_[step.channel()],
             gigabytes / peak_of_link(topology_, topology_.links()[step.link], generation),
             generation);
      hop.raise_to(generation.hop);
    }
    return hop;
  }

  void occupy(double& busy, double seconds_at_peak, const LinkGeneration& generation) {
    busy += seconds_at_peak / generation.efficiency;
    if (busy <= longest_) return;
    longest_ = busy;
    limit_ = &generation;
  }

  const Topology& topology_;
  const std::vector<const Gpu*>& job_;
  std::vector<double> links_;  // by channel
  std::map<std::pair<int, Way>, double> ports_;
  std::map<std::pair<int, int>, double> partitions_;
  double longest_ = 0;
  const LinkGeneration* limit_ = nullptr;
  Latency slowest_hop_;
};

void add_ring_hops(BusyTimes& busy, const Topology& topology, const std::vector<Ring>& rings) {
  const double share = 1 / static_cast<double>(rings.size());
  for (const Ring& ring : rings) {
    const std::size_t size = ring.gpus.size();
    const std::size_t hops = ring.nic_out ? size - 1 : size;
    for (std::size_t i = 0; i < hops; ++i) {
      busy.send(topology.gpu(ring.gpus[i]), topology.gpu(ring.gpus[(i + 1) % size]), share);
    }
  }
}

void add_ring_ends(BusyTimes& busy, const Topology& topology, const std::vector<Ring>& rings) {
  const double share = 1 / static_cast<double>(rings.size());
  for (const Ring& ring : rings) {
    if (ring.nic_in) busy.cross(topology.gpu(ring.gpus.front()), *ring.nic_in, Way::in, share);
    if (ring.nic_out) busy.cross(topology.gpu(ring.gpus.back()), *ring.nic_out, Way::out, share);
  }
}

double all_to_all_cost(const Topology& topology, const std::vector<const Gpu*>& job, int ranks) {
  BusyTimes busy(topology, job);
  const double remote = 1 - static_cast<double>(job.size()) / ranks;
  for (const Gpu* from : job) {
    for (const Gpu* to : job) {
      if (from != to) busy.send(*from, *to, 1.0 / ranks);
    }
    if (std::cmp_equal(job.size(), ranks)) continue;
    const auto own = nearest_nics(topology, *from);
    for (const int nic : own) {
      for (const Way way : {Way::in, Way::out}) {
        busy.cross(*from, nic, way, remote / static_cast<double>(own.size()));
      }
    }
  }
  return busy.longest();
}

std::optional<double> nvls_cost(const Topology& topology, const std::vector<const Gpu*>& job) {
  if (job.size() < 3) return std::nullopt;  // a pair gains nothing from the switch
  double cost = 0;
  for (std::size_t i = 0; i < job.size(); ++i) {
    const Gpu& gpu = *job[i];
    const Route route = topology.route(gpu, *job[(i + 1) % job.size()], job);
    if (route.kind != PathKind::switched || !route.peak) return std::nullopt;
    const LinkKind kind = topology.links()[route.steps.front().link].kind;
    const double efficiency = generation_of(kind, gpu).nvls_efficiency;
    if (efficiency == 0) return std::nullopt;
    for (const Step step : route.steps) {
      const double peak =
          peak_of_link(topology, topology.links()[step.link], generation_of(kind, gpu));
      cost = std::max(cost, 1 / (peak * efficiency));
    }
  }
  return cost;
}

}  // namespace

NodeCosts node_costs(const NodeKind& kind, const std::vector<Ring>& rings, int ranks) {
  const Topology& topology = kind.topology;
  NodeCosts costs;
  std::vector<const Gpu*> job;
  for (const int index : kind.gpus) {
    job.push_back(&topology.gpu(index));
    costs.launch.raise_to(launch_latency(job.back()->vendor));
  }

  BusyTimes whole(topology, job);
  add_ring_hops(whole, topology, rings);
  costs.inside = whole.longest();
  costs.hop = whole.slowest_hop();
  add_ring_ends(whole, topology, rings);
  costs.ring = whole.longest();
  costs.ring_limit = whole.limit();

  BusyTimes ends(topology, job);
  add_ring_ends(ends, topology, rings);
  costs.network = ends.longest();

  costs.all_to_all = all_to_all_cost(topology, job, ranks);
  costs.nvls = nvls_cost(topology, job);
  return costs;
}

}  // namespace gputopo
