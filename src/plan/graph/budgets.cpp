// The figures and surcharges are those of NCCL 2.30.7.

#include "plan/graph/budgets.hpp"

#include <algorithm>

#include "base/collections.hpp"

namespace gputopo::nccl_graph {
namespace {

constexpr double unlimited = 5000;
// Budgets that are no direction of a link. One between NUMA nodes goes by their parts.
enum BudgetGroup { of_link = -1, of_port_in = -2, of_port_out = -3 };

double nvlink_budget(int sm) {
  if (sm >= 100) return 40.1;
  if (sm >= 90) return 20.6;
  if (sm == 86) return 12;
  return sm / 10 == 6 ? 18 : 20;
}

bool is_intel(const Processor& cpu) {
  return cpu.vendor.ends_with("Intel") ||
         (cpu.vendor.empty() && cpu.arch != "arm64" && cpu.arch != "ppc64");
}

// A CPU that is unknown counts as a Skylake, as in a topology file for offline tools.
double numa_budget(const Processor& cpu) {
  if (cpu.arch == "ppc64") return 32;
  if (cpu.vendor.ends_with("AMD")) return 16;
  if (!is_intel(cpu)) return 6;
  if (cpu.family <= 0) return 10;
  if (cpu.family != 6 || cpu.model < 0x55) return 6;
  return cpu.model >= 0xcf ? 40 : cpu.model >= 0x8f ? 22 : 10;
}

// NCCL takes the two levels of one Broadcom chip for one switch.
bool inside_one_switch(const Part& upper, const Part& lower) {
  return upper.pci_id == lower.pci_id && upper.pci_id.vendor == 0x1000 &&
         (upper.pci_id.device == 0xc010 || upper.pci_id.device == 0xc030);
}

// The source saw the device, and could not read its speed, as happens in virtual machines.
bool hides_speed(const Part& part) { return part.pci_id.vendor != 0 && !part.pcie; }

double link_budget(const Node& node, const Link& link) {
  if (link.kind == LinkKind::nvlink) return link.count * nvlink_budget(node.sm());
  if (link.kind != LinkKind::pcie) return link.peak.gbps;
  const Part& upper = node.topology().part(link.a);
  const Part& lower = node.topology().part(link.b);
  const bool off_bus =
      lower.kind == PartKind::nic && upper.kind == PartKind::numa && !lower.bus_id && !lower.pcie;
  if (off_bus || inside_one_switch(upper, lower)) return unlimited;
  const bool early = lower.pcie && lower.pcie->generation < 3;
  if (!lower.pcie || link.peak.origin == Origin::assumed) {
    return 12 * link.peak.gbps / PcieMode{3, 16}.peak();
  }
  return lower.pcie->lanes *
         (early ? 0.1875 * lower.pcie->generation : 0.75 * (1 << (lower.pcie->generation - 3)));
}

double port_budget(const Nic& port) {
  constexpr double of_unknown_port = 1.25;
  return port.peak ? port.peak->gbps : of_unknown_port;
}

}  // namespace

Budgets::Budgets(const Node& node)
    : node_(node),
      hops_(node.gpus().size(), std::vector<Path>(node.gpus().size())),
      ways_in_(node.topology().nics().size()),
      ways_out_(ways_in_.size()) {
  const Topology& topology = node.topology();
  for (int from = 0; from < gpus(); ++from) {
    for (int to = 0; to < gpus(); ++to) {
      const int a = node.gpus()[from];
      const int b = node.gpus()[to];
      charge(hops_[from][to], a == b ? Route{} : node.hop(a, b), topology.gpu(a).part,
             topology.gpu(b).part);
    }
  }
  for (int nic = 0; node.networked() && nic < count_of(topology.nics()); ++nic) {
    if (node.net_dev(nic) && topology.nics()[nic].state != PortState::down) add_net(nic);
  }
  std::ranges::sort(nets_, {}, [&](int nic) { return *node.net_dev(nic); });
  splits_host_ = find_split();
}

int Budgets::budget(std::pair<int, int> key, double capacity) {
  const auto [entry, is_new] = budget_of_.try_emplace(key, count_of(capacities_));
  if (is_new) capacities_.push_back(capacity);
  return entry->second;
}

void Budgets::charge(Path& path, const Route& route, PartId from, PartId to) {
  const Topology& topology = node_.topology();
  const Processor& cpu = topology.hosts()[topology.part(from).host].processor;
  const bool from_gpu = topology.part(from).kind == PartKind::gpu;
  path.exists = route.kind != PathKind::network;
  path.type = std::max(path.type, type_of_path(route.kind));
  const double overhead = route.kind == PathKind::phb && from_gpu && is_intel(cpu) ? 1.2 : 1;
  for (const Step step : route.steps) {
    const Link& link = topology.links()[step.link];
    if (link.kind == LinkKind::socket) continue;
    if (link.kind == LinkKind::pcie && hides_speed(topology.part(link.b))) path.guessed = true;
    const auto add = [&](Step direction, double weight) {
      path.charges.push_back(
          {budget({of_link, direction.channel()}, link_budget(node_, link)), weight});
    };
    const Step back{step.link, !step.forward};
    const PartKind reached = topology.part(topology.head(step)).kind;
    add(step, link.kind == LinkKind::pcie ? overhead : 1);
    if (reached == PartKind::gpu && !from_gpu && node_.sm() < 80) add(back, 0.125);
    if (reached == PartKind::numa && link.kind == LinkKind::nvlink) add(back, 1);
  }
  if (route.kind == PathKind::sys) {
    path.charges.push_back(
        {budget({topology.root_of(from), topology.root_of(to)}, numa_budget(cpu))});
  }
}

void Budgets::add_net(int nic) {
  const Topology& topology = node_.topology();
  const Nic& port = topology.nics()[nic];
  const double speed = port_budget(port);
  nets_.push_back(nic);
  for (const int gpu : node_.gpus()) {
    const NetRoute in = node_.net_route(gpu, nic, false);
    Path& way_in = ways_in_[nic].emplace_back();
    charge(way_in, in.route, port.part, topology.gpu(gpu).part);
    way_in.charges.push_back({budget({of_port_in, nic}, speed)});
    way_in.type = in.type;
    way_in.guessed |= port.unplaced;

    const int sender = node_.relay_to(nic, gpu).value_or(gpu);
    const NetRoute out = node_.net_route(sender, nic, true);
    const PartId device = topology.gpu(sender).part;
    Path& way_out = ways_out_[nic].emplace_back();
    if (sender != gpu) charge(way_out, node_.hop(gpu, sender), topology.gpu(gpu).part, device);
    charge(way_out, out.route, device, port.part);
    way_out.charges.push_back({budget({of_port_out, nic}, speed)});
    way_out.type = sender != gpu ? PathType::pxn : out.type;
  }
}

double Budgets::width(const Path& path) const {
  double narrowest = path.exists ? unlimited : 0;
  for (const Charge& each : path.charges) {
    if (each.weight >= 1) narrowest = std::min(narrowest, capacities_[each.budget]);
  }
  return narrowest;
}

bool Budgets::find_split() {
  const Topology& topology = node_.topology();
  std::vector<double> to_network(hops_.size());
  for (int nic = 0; nic < count_of(topology.nics()); ++nic) {
    const Nic& port = topology.nics()[nic];
    if (!node_.net_dev(nic) || port.state == PortState::down) continue;
    for (int gpu = 0; gpu < gpus(); ++gpu) {
      const PartId device = topology.gpu(node_.gpus()[gpu]).part;
      if (topology.root_of(device) != topology.root_of(port.part)) continue;
      Path path;
      charge(path, topology.host_route(device, port.part), device, port.part);
      if (path.type > PathType::pxb) continue;
      to_network[gpu] = std::max(to_network[gpu], std::min(width(path), port_budget(port)));
    }
  }
  // NCCL puts a GPU into the first group that it reaches among the GPUs before it.
  for (int gpu = 1; gpu < gpus(); ++gpu) {
    bool joined = false;
    for (int other = 0; other < gpu && !joined; ++other) {
      joined = std::min(to_network[gpu], to_network[other]) <= width(hop(gpu, other));
    }
    if (!joined) return true;
  }
  return false;
}

Budgets::Rating Budgets::rate(const std::vector<Ring>& channels, int pattern,
                              std::optional<double> inter_speed) const {
  Rating rating{unlimited};
  std::vector<double> left = capacities_;
  std::vector<double> load(left.size());
  const auto take = [&](const Path& path, PathType& type, double share, bool fixed) {
    if (!path.exists) rating.top_speed = 0;
    type = std::max(type, path.type);
    rating.guessed |= path.guessed;
    for (const Charge& each : path.charges) {
      if (fixed) left[each.budget] -= each.weight * share * *inter_speed;
      if (!fixed) load[each.budget] += each.weight * share;
    }
  };
  for (const Ring& channel : channels) {
    std::vector<int> at;
    for (const int gpu : channel.gpus) {
      at.push_back(static_cast<int>(std::ranges::find(node_.gpus(), gpu) - node_.gpus().begin()));
    }
    for (int i = 1; i < count_of(at); ++i) take(hop(at[i - 1], at[i]), rating.intra, 1, false);
    if (!channel.nic_in || !channel.nic_out) {
      if (pattern == ring_pattern) take(hop(at.back(), at.front()), rating.intra, 1, false);
      continue;
    }
    if (!has(nets_, *channel.nic_in) || !has(nets_, *channel.nic_out)) return {};
    take(way_in(*channel.nic_in, at.front()), rating.inter, 1, inter_speed.has_value());
    for (const int sender : senders_of(at, pattern)) {
      take(way_out(sender, *channel.nic_out), rating.inter, 0.5, inter_speed.has_value());
      // A tree's data flows both ways, and PXN only sends.
      if (pattern != ring_pattern)
        rating.inter = std::max(rating.inter, way_in(*channel.nic_out, sender).type);
    }
  }
  for (int each = 0; each < count_of(load); ++each) {
    if (load[each] > 0) rating.top_speed = std::min(rating.top_speed, left[each] / load[each]);
  }
  return rating;
}

}  // namespace gputopo::nccl_graph
