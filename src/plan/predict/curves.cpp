// What NCCL's algorithms and protocols make of a cluster's costs.

#include "plan/predict/curves.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <set>

#include "base/collections.hpp"
#include "gputopo/measured_topology.hpp"
#include "plan/predict/group_traffic.hpp"
#include "plan/rings/ring_routes.hpp"

namespace gputopo {
namespace {

enum class Protocol { ll, ll128, simple };

/// Microseconds, as NCCL 2.30's tuner has them.
struct TunerLatencies {
  double base, fabric_ring, fabric_tree, pcie_ring, pcie_tree, network_ring, network_tree;
};

constexpr std::array<TunerLatencies, 3> tuner_latencies{{
    {6.6, 0.6, 0.6, 1.0, 1.0, 2.7, 5.0},
    {14.0, 1.9, 1.25, 2.5, 1.9, 4.0, 8.5},
    {8.4, 3.4, 4.0, 5.7, 4.0, 14.0, 14.0},
}};

// The tuner's too.
constexpr double nvls_latency = 25;
constexpr double nvls_network_hop = 20.9;
constexpr double ll_network_step = 2;
constexpr double simple_network_steps = 3;
constexpr double ll_share = 0.35;  // about its cap on Volta, Ampere and Hopper
constexpr double ll128_share = 120.0 / 128;
constexpr double chain_share = 0.92 * 0.85;  // of a ring's bandwidth, for a tree inside a node
constexpr double tree_share = 36.0 / 48;     // of the NICs' rate, between three nodes or more
constexpr double nvls_tree_share = 45.5 / 48;

/// A rack of 72 GPUs is measured at the bus bandwidth of 8, so the switch's gain stops there.
constexpr double nvls_gain_limit = 8;
/// So few hosts are mostly below one switch.
constexpr int hosts_of_small_network = 4;

/// Healthy hosts and libraries differ by this factor, either way, in all but the transfer.
constexpr double latency_spread = 3.5;
/// Rates as shares of the predicted one, by Footing.
constexpr std::array<PredictedRange, 5> rate_spreads{
    {{least_healthy_share, 1.15}, {0.5, 1.3}, {0.35, 1.3}, {0.3, 1.3}, {0.2, 2}}};

class CurveMaker {
 public:
  CurveMaker(const ClusterCosts& costs, const Tuning& tuning)
      : costs_(costs), node_(costs.worst), tuning_(tuning) {}

  Curve ring(Collective collective) const {
    const double laps = collective == Collective::all_reduce ? 2 : 1;
    Curve curve =
        bare(collective, Algorithm::ring, node_.ring * bus_factor(collective, costs_.ranks));
    for (const Protocol protocol : protocols()) {
      const double steps = laps * lap(protocol);
      // Between nodes the chunks move while each step waits for the CPU.
      add(curve, protocol, steps, networked() ? 0 : tuning_.ring_fill * steps);
    }
    return curve;
  }

  // The root starts its next call while this one is still on its way, so only one hop shows.
  Curve chain(Collective collective) const {
    Curve curve = bare(collective, Algorithm::ring, node_.ring);
    for (const Protocol protocol : protocols()) {
      add(curve, protocol, lap(protocol) / (costs_.ranks - 1), tuning_.chain_fill * lap(protocol));
    }
    return curve;
  }

  Curve tree() const {
    const TrafficCost cost =
        slower_of(node_.inside.at_share(chain_share) * 2, between_nodes(tree_share));
    Curve curve = bare(Collective::all_reduce, Algorithm::tree, cost);
    for (const Protocol protocol : protocols()) {
      const TunerLatencies& tuner = latencies(protocol);
      const double up = (costs_.node_gpus - 1) * hop(tuner.fabric_tree, tuner.pcie_tree) +
                        tree_depth() * network_hop(tuner.network_tree, protocol);
      add(curve, protocol, 2 * up, tuning_.tree_fill * 2 * up);
    }
    return curve;
  }

  Curve nvls(Collective collective, TrafficCost cost) const {
    if (collective == Collective::all_reduce) {
      // Each GPU sends the whole message to be reduced, and then its own part of the result.
      const double n = std::min<double>(costs_.node_gpus, nvls_gain_limit);
      const double sent =
          (1 + 1 / n) * bus_factor(collective, costs_.node_gpus) / bus_factor(collective, n);
      cost = slower_of(cost * sent, between_nodes(nvls_tree_share));
    }
    Curve curve = bare(collective, Algorithm::nvls, cost);
    const double steps =
        nvls_latency + 2 * tree_depth() * network_hop(nvls_network_hop, Protocol::simple);
    add(curve, Protocol::simple, steps,
        (networked() ? tuning_.tree_fill : tuning_.ring_fill) * steps);
    return curve;
  }

  Curve all_to_all() const {
    const Footing footing = on_large_network() ? Footing::congested : Footing::firm;
    return direct(Collective::all_to_all, node_.all_to_all.at_best(footing), costs_.ranks - 1,
                  costs_.ranks - costs_.node_gpus);
  }

  Curve sendrecv() const {
    const Footing footing = costs_.node_gpus > 1 ? Footing::few_channels : Footing::firm;
    return direct(Collective::sendrecv, node_.sendrecv.at_best(footing), 1, networked() ? 1 : 0);
  }

 private:
  static const TunerLatencies& latencies(Protocol protocol) {
    return tuner_latencies.at(static_cast<std::size_t>(protocol));
  }
  bool networked() const { return costs_.nodes > 1; }
  bool on_large_network() const { return networked() && costs_.hosts > hosts_of_small_network; }
  double tree_depth() const { return std::floor(std::log2(costs_.nodes)); }

  // On one host, NCCL is mostly timed with one process for all GPUs. Other jobs have one a GPU.
  int gpus_of_thread() const { return costs_.hosts == 1 && costs_.nvidia ? costs_.ranks : 1; }

  // LL128 needs stores of 128 bytes to arrive whole, which NCCL trusts neither of PCIe between
  // GPUs nor of a CPU on the way to a NIC.
  std::vector<Protocol> protocols() const {
    if (node_.over_pcie || node_.nic_via_cpu) return {Protocol::ll, Protocol::simple};
    return {Protocol::ll, Protocol::ll128, Protocol::simple};
  }

  Curve bare(Collective collective, Algorithm algorithm, const TrafficCost& cost) const {
    return {collective, algorithm,
            cost.at_best(on_large_network() ? Footing::loose : Footing::firm),
            gpus_of_thread() * tuning_.launch, tuning_.ramp};
  }

  void add(Curve& curve, Protocol protocol, double steps, double fill) const {
    double share = protocol == Protocol::ll128 ? ll128_share : 1;
    if (protocol == Protocol::ll) share = networked() ? tuning_.ll_network_share : ll_share;
    curve.protocols.push_back({latencies(protocol).base + steps, share, fill});
  }

  Curve direct(Collective collective, const TrafficCost& cost, int peers, int remote) const {
    Curve curve = bare(collective, Algorithm::direct, cost.at_share(tuning_.direct_share));
    curve.launch += gpus_of_thread() * peers * tuning_.peer_launch;
    const TunerLatencies& tuner = latencies(Protocol::simple);
    const double inside = hop(tuner.fabric_ring, tuner.pcie_ring);
    add(curve, Protocol::simple, inside + remote * tuning_.remote_peer,
        tuning_.chain_fill * peers * inside);
    return curve;
  }

  double hop(double on_fabric, double on_pcie) const {
    return node_.over_pcie ? on_pcie * tuning_.pcie_hop : on_fabric * tuning_.fabric_hop;
  }

  // Simple pays the NIC's latency again, for its flush.
  double network_hop(double tuner, Protocol protocol) const {
    return tuner + tuning_.nic_latency * (protocol == Protocol::simple ? 2 : 1);
  }

  // Every step of a ring that spans nodes waits for the CPU that drives the NIC.
  double network_step(Protocol protocol) const {
    // No sweep shows such a ring, so the tuner's figure stands.
    if (protocol == Protocol::ll && !node_.nic_via_cpu) return ll_network_step;
    return tuning_.network_step * (protocol == Protocol::simple ? simple_network_steps : 1);
  }

  double lap(Protocol protocol) const {
    const TunerLatencies& tuner = latencies(protocol);
    const double inside = hop(tuner.fabric_ring, tuner.pcie_ring);
    if (!networked()) return (costs_.ranks - 1) * inside;
    const double least = network_step(protocol);
    const double across = costs_.node_gpus == 1 ? tuner.network_tree : tuner.network_ring;
    return (costs_.ranks - costs_.nodes) * std::max(inside, least) +
           (costs_.nodes - 1) * std::max(network_hop(across, protocol), least);
  }

  // Up the tree and down again. Of two nodes each sends the message once; of more, twice.
  TrafficCost between_nodes(double share_of_nics) const {
    const TrafficCost at_nodes =
        costs_.nodes <= 2 ? node_.network
                          : slower_of(node_.network, node_.ports.at_share(share_of_nics)) * 2;
    return with_uplinks(at_nodes, costs_.tree_uplinks);
  }

  const ClusterCosts& costs_;
  const NodeCosts& node_;
  const Tuning& tuning_;
};

// Below both, and near the smaller where they are far apart.
double soft_minimum(double a, double b) {
  const double roots = std::sqrt(a) + std::sqrt(b);
  return roots > 0 ? a * b / (roots * roots) : 0;
}

void add_kind(ClusterCosts& costs, const NodeKind& kind, const NodeCosts& node) {
  NodeCosts& worst = costs.worst;
  for (const auto cost : {&NodeCosts::ring, &NodeCosts::inside, &NodeCosts::network,
                          &NodeCosts::ports, &NodeCosts::all_to_all, &NodeCosts::sendrecv}) {
    worst.*cost = slower_of(worst.*cost, node.*cost);
  }
  worst.over_pcie = worst.over_pcie || node.over_pcie;
  worst.nic_via_cpu = worst.nic_via_cpu || node.nic_via_cpu;
  if (!node.nvls) worst.nvls.reset();
  if (node.nvls && worst.nvls) worst.nvls = slower_of(*worst.nvls, *node.nvls);

  std::set<int> hosts;
  for (const int index : kind.gpus) {
    const Gpu& gpu = kind.topology.gpu(index);
    hosts.insert(kind.topology.part(gpu.part).host);
    costs.nvidia = costs.nvidia || gpu.vendor != Vendor::amd;
  }
  costs.hosts += kind.nodes * count_of(hosts);
  costs.node_gpus = std::max(costs.node_gpus, count_of(kind.gpus));
}

void add_uplink_costs(ClusterCosts& costs, const Cluster& cluster, const ClusterRings& rings,
                      const ClusterNetwork& network) {
  const auto of_all_ranks = [&](Collective collective) {
    return group_traffic(cluster, &network, {collective, cluster.ranks()}).uplinks.seconds;
  };
  NodeCosts& worst = costs.worst;
  worst.ring = with_uplinks(worst.ring, ring_uplinks(cluster, rings, network).seconds);
  worst.all_to_all = with_uplinks(worst.all_to_all, of_all_ranks(Collective::all_to_all));
  worst.sendrecv = with_uplinks(worst.sendrecv, of_all_ranks(Collective::sendrecv));
  costs.tree_uplinks = tree_uplinks(cluster, rings, network).seconds;
}

}  // namespace

double Curve::seconds(std::uint64_t bytes) const {
  double quickest = std::numeric_limits<double>::infinity();
  for (const ProtocolCost& protocol : protocols) {
    const double transfer = cost.seconds * static_cast<double>(bytes) / 1e3 / protocol.share;
    const double fill = soft_minimum(protocol.fill, ramp * transfer);
    quickest = std::min(quickest, protocol.latency + fill + transfer);
  }
  return (launch + quickest) / 1e6;
}

PredictedRange Curve::range(std::uint64_t bytes) const {
  const double expected = seconds(bytes);
  const double transfer = cost.seconds * static_cast<double>(bytes) / 1e9;
  const double latency = expected - transfer;
  const PredictedRange rates = rate_spreads.at(static_cast<std::size_t>(cost.footing));
  const double at_peak = cost.at_peak * static_cast<double>(bytes) / 1e9;
  return {std::max(transfer / rates.high, at_peak) + latency / latency_spread,
          std::max(expected / rates.low, transfer + latency * latency_spread)};
}

ClusterCosts cluster_costs(const Cluster& cluster, const ClusterRings& rings,
                           const ClusterNetwork* network) {
  ClusterCosts costs{.ranks = cluster.ranks(), .nodes = cluster.nodes()};
  costs.worst.nvls.emplace();
  for (std::size_t i = 0; i < cluster.kinds().size(); ++i) {
    const NodeKind& kind = cluster.kinds()[i];
    // Over links of several kinds, the rings of the highest peak may not attain the most.
    const bool mixed =
        costs.nodes == 1 && (rings.hop_class == HopClass::pcie || is_measured(kind.topology));
    const std::vector<Ring> taken =
        mixed ? attained_rings(kind.topology, kind.gpus).rings : rings.by_kind.at(i);
    add_kind(costs, kind, node_costs(kind, taken, costs.ranks));
  }
  if (network && costs.nodes > 1) add_uplink_costs(costs, cluster, rings, *network);
  return costs;
}

std::vector<Curve> curves_of(const ClusterCosts& costs, const Tuning& tuning) {
  using enum Collective;
  const CurveMaker make(costs, tuning);
  std::vector<Curve> curves{make.ring(all_reduce), make.ring(all_gather), make.ring(reduce_scatter),
                            make.tree(),           make.chain(broadcast), make.chain(reduce),
                            make.all_to_all(),     make.sendrecv()};
  if (!costs.worst.nvls) return curves;
  for (const Collective collective : {all_reduce, all_gather, reduce_scatter}) {
    // Between nodes the other two need switches that reduce there too.
    if (collective != all_reduce && costs.nodes > 1) continue;
    curves.push_back(make.nvls(collective, *costs.worst.nvls));
  }
  return curves;
}

double bus_factor(Collective collective, double ranks) {
  using enum Collective;
  if (collective == broadcast || collective == reduce || collective == sendrecv) return 1;
  return (collective == all_reduce ? 2 : 1) * (ranks - 1) / ranks;
}

}  // namespace gputopo
