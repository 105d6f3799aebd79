// Which ports are fit for a job, and which of them are nearest to a GPU.

#include "plan/place/nearest_nics.hpp"

#include <map>
#include <set>

#include "base/collections.hpp"
#include "gputopo/placement.hpp"
#include "model/verbs.hpp"

namespace gputopo {
namespace {

constexpr double management_gbps = 3.2;  // up to 25 Gb/s
constexpr double switch_management_gbps = 12.5;
// One PCIe generation is not exactly half of the next.
constexpr double under_half = 0.49;
constexpr double over_half = 0.51;

enum class Reach { same_switch, common_switch, numa_node, package, far };

// Under a common switch, the second number is how many levels above the GPU the paths meet.
using NicDistance = std::pair<Reach, int>;

bool is_rdma(const Nic& nic) {
  return speaks_verbs(nic) || nic.kind == NicKind::slingshot || nic.kind == NicKind::efa;
}

bool may_manage_switches(const Nic& nic) {
  return speaks_verbs(nic) && nic.kind != NicKind::roce &&
         (!nic.peak || nic.peak->gbps <= switch_management_gbps);
}

// HGX B200 and B300 manage their NVSwitches through a ConnectX whose four functions look like
// 100 Gb/s InfiniBand ports, and reach no other node. Only root can read the mark in its VPD, but
// a card for the network has at most two such ports.
std::set<PartId> switch_management_cards(const Topology& topology) {
  constexpr int functions = 4;
  const auto is_blackwell = [](const Gpu& gpu) { return gpu.arch.starts_with("sm_10"); };
  if (std::ranges::none_of(topology.gpus(), is_blackwell)) return {};
  std::map<PartId, int> ports;
  std::set<PartId> cards;
  for (const Nic& nic : topology.nics()) {
    if (may_manage_switches(nic) && ++ports[nic.part] == functions) cards.insert(nic.part);
  }
  return cards;
}

// Where the port's own speed is unknown, its PCIe link bounds it.
std::optional<double> port_speed(const Topology& topology, const Nic& nic) {
  if (nic.peak) return nic.peak->gbps;
  const Rate link = topology.uplink(nic.part)->peak;
  return link.origin == Origin::assumed ? std::nullopt : std::optional(link.gbps);
}

bool is_below(const Topology& topology, PartId part, PartId ancestor) {
  for (auto at = topology.part(part).parent; at; at = topology.part(*at).parent) {
    if (*at == ancestor) return true;
  }
  return false;
}

NicDistance nic_distance(const Topology& topology, const Site& site, const Nic& nic) {
  if (!site.parent || nic.unplaced) return {Reach::far, 0};
  const PartId root = topology.root_of(*site.parent);
  const PartId nic_root = topology.root_of(nic.part);
  if (root != nic_root) {
    const auto package = topology.part(root).package;
    return {package && package == topology.part(nic_root).package ? Reach::package : Reach::far, 0};
  }
  int levels = 0;
  for (PartId at = *site.parent; at != root; at = topology.part(at).parent.value_or(root)) {
    if (levels == 0 && topology.part(nic.part).parent == at) return {Reach::same_switch, 0};
    if (is_below(topology, nic.part, at)) return {Reach::common_switch, levels};
    ++levels;
  }
  return {Reach::numa_node, 0};
}

}  // namespace

ComputePorts::ComputePorts(const Topology& topology, int host) : topology_(topology) {
  const auto nics = topology.nics();
  const std::set<PartId> bridges = switch_management_cards(topology);
  bool rdma_fitted = false;
  for (int port = 0; port < count_of(nics); ++port) {
    const Nic& nic = nics[port];
    if (topology.part(nic.part).host != host || nic.kind == NicKind::virtual_interface) continue;
    if (bridges.contains(nic.part) && may_manage_switches(nic)) continue;
    rdma_fitted = rdma_fitted || is_rdma(nic);
    (nic.state == PortState::down ? down_ : ports_).push_back(port);
  }
  const double fastest = fastest_of(ports_);
  std::erase_if(ports_, [&](int port) {
    const auto speed = port_speed(topology, nics[port]);
    if (!speed || *speed > management_gbps) return false;
    return is_slower(port, under_half * fastest) || (rdma_fitted && !is_rdma(nics[port]));
  });
  if (std::ranges::any_of(ports_, [&](int port) { return is_rdma(nics[port]); })) {
    std::erase_if(ports_, [&](int port) { return nics[port].kind == NicKind::ethernet; });
  }
  fastest_ = fastest_of(ports_);
  for (const int port : ports_) {
    const Nic& nic = nics[port];
    const auto parent = topology.part(nic.part).parent;
    if (!nic.unplaced && parent && *parent != topology.root_of(nic.part)) {
      by_switch_[parent].push_back(port);
    }
  }
}

// A PCIe link is only a bound, so it counts only where no port tells its speed.
double ComputePorts::fastest_of(const std::vector<int>& ports) const {
  double told = 0;
  double bound = 0;
  for (const int port : ports) {
    const Nic& nic = topology_.nics()[port];
    double& fastest = nic.peak ? told : bound;
    fastest = std::max(fastest, port_speed(topology_, nic).value_or(0));
  }
  return told > management_gbps ? told : std::max(told, bound);
}

bool ComputePorts::is_slower(int port, double gbps) const {
  return port_speed(topology_, topology_.nics()[port]).value_or(gbps) < gbps;
}

std::vector<int> ComputePorts::nearest_to(const Site& site) const {
  std::vector<int> nearest;
  NicDistance least{Reach::far, 0};
  const auto beside = by_switch_.find(site.parent);  // none can be nearer than those
  for (const int port : beside == by_switch_.end() ? ports_ : beside->second) {
    const NicDistance distance = nic_distance(topology_, site, topology_.nics()[port]);
    // A port on the GPU's own switch was put there for it, even if one elsewhere is faster.
    if (distance > least ||
        (distance.first > Reach::common_switch && is_slower(port, under_half * fastest_))) {
      continue;
    }
    if (distance < least) nearest.clear();
    least = distance;
    nearest.push_back(port);
  }
  // Half of a faster port that is as near is worth no less than the whole of this one.
  const double fastest = fastest_of(nearest);
  std::erase_if(nearest, [&](int port) { return is_slower(port, over_half * fastest); });
  return nearest;
}

// A port that is down tells no useful speed, so its kind decides whether it could have served.
std::vector<int> ComputePorts::down_and_nearer(const Site& site, int port) const {
  const auto nics = topology_.nics();
  const Nic& used = nics[port];
  std::vector<int> down;
  for (const int other : down_) {
    const Nic& nic = nics[other];
    if ((nic.kind == used.kind || is_rdma(nic)) &&
        nic_distance(topology_, site, nic) < nic_distance(topology_, site, used)) {
      down.push_back(other);
    }
  }
  return down;
}

std::vector<int> nearest_nics(const Topology& topology, const Gpu& gpu) {
  return ComputePorts(topology, topology.part(gpu.part).host).nearest_to(site_of(topology, gpu));
}

std::vector<int> own_ports(const Topology& topology, const std::vector<int>& gpus) {
  std::map<int, ComputePorts> by_host;
  std::vector<int> ports;
  for (const int index : gpus) {
    const Gpu& gpu = topology.gpu(index);
    const int host = topology.part(gpu.part).host;
    const ComputePorts& of_host = by_host.try_emplace(host, topology, host).first->second;
    append(ports, of_host.nearest_to(site_of(topology, gpu)));
  }
  return sorted_unique(ports);
}

}  // namespace gputopo
