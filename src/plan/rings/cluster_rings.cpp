#include "gputopo/cluster_rings.hpp"

#include <fmt/format.h>

#include "base/message.hpp"
#include "base/text.hpp"
#include "gputopo/error.hpp"
#include "gputopo/placement.hpp"
#include "plan/network/uplink_loads.hpp"
#include "plan/rings/common_rings.hpp"
#include "plan/rings/gather_bound.hpp"
#include "plan/rings/hops.hpp"
#include "plan/rings/rails.hpp"
#include "plan/rings/rating.hpp"

namespace gputopo {
namespace {

// Such as `nodes 1-3 (dgx-h100)`. With one kind, its name alone. A node that is a kind of its own
// goes by its host, if a network tells that.
std::string nodes_of_kind(const Cluster& cluster, int kind, const ClusterNetwork* network) {
  const auto kinds = cluster.kinds();
  std::string name = printable(kinds[kind].topology.name());
  if (kinds.size() == 1) return name.empty() ? "the node" : name;
  int first = 0;
  for (const NodeKind& before : kinds.first(kind)) first += before.nodes;
  const int last = first + kinds[kind].nodes - 1;
  if (network && first == last) name = printable(network->data().names.at(first));
  const std::string nodes =
      first == last ? fmt::format("node {}", first) : fmt::format("nodes {}-{}", first, last);
  return name.empty() ? nodes : fmt::format("{} ({})", nodes, name);
}

PosedRings pose_through_network(const NodeKind& kind, const std::string& name, Detail detail) {
  const Topology& topology = kind.topology;
  const Job job = job_of(topology, kind.gpus);
  if (std::ranges::all_of(job,
                          [&](const Gpu* gpu) { return nearest_nics(topology, *gpu).empty(); })) {
    throw Unavailable(
        fmt::format("no ring can leave {}: it has no usable NIC; give a source that lists its "
                    "NICs, or explore one node",
                    name));
  }
  std::int64_t steps = 0;
  auto posed =
      HopTable(topology).pose(job, HopClass::pcie, steps, Closing::through_network, detail);
  if (!posed) {
    throw Unavailable(
        say("no ring passes through GPUs {} of {}: they span hosts that no fabric joins, or too "
            "few reach a NIC; name one host's GPUs with {}",
            range_list(kind.gpus), name, Option::gpus));
  }
  return std::move(*posed);
}

// The passengers' NICs add nothing if not even boundless ones of their stand-ins would.
bool nics_may_limit(const PosedRings& posed, double peak) {
  RingProblem freed = posed.problem;
  std::vector<bool> inner(freed.channels.size()), outer(inner);
  for (const Hop& hop : freed.hops) {
    const Gpu* gpu = posed.stops[std::min(hop.from, hop.to)].front();
    if (hop.nic >= 0 && !has(posed.passengers.stand_ins, gpu)) continue;
    for (const int channel : hop.channels) (hop.nic < 0 ? inner : outer)[channel] = true;
  }
  for (std::size_t channel = 0; channel < inner.size(); ++channel) {
    if (outer[channel] && !inner[channel]) freed.channels[channel].capacity *= 1e6;
  }
  RingSolver solver(std::move(freed), posed.first);
  while (!solver.solved() && above(solver.bound(), peak)) solver.refine();
  return above(solver.bound(), peak);
}

void describe_limit(ClusterRings& result, const Cluster& cluster, int kind,
                    const ClusterNetwork* network = nullptr) {
  RatedRings rated = rate_rings(cluster.kinds()[kind].topology, result.by_kind[kind]);
  result.bottleneck = std::move(rated.bottleneck);
  if (cluster.kinds().size() > 1)
    result.bottleneck += ", on " + nodes_of_kind(cluster, kind, network);
  result.notes.insert(result.notes.end(), rated.notes.begin(), rated.notes.end());
}

ClusterRings inside_one_node(const Cluster& cluster) {
  const NodeKind& kind = cluster.kinds().front();
  RingSet set = best_rings(kind.topology, kind.gpus);
  ClusterRings result{{std::move(set.rings)}, set.hop_class, set.peak, set.bound};
  describe_limit(result, cluster, 0);
  return result;
}

ClusterRings across_nodes(const Cluster& cluster, Rails rails, const ClusterNetwork* network) {
  ClusterRings result;
  std::vector<PosedRings> posed;
  std::vector<RingSolver> solvers;
  double ceiling = no_arc;
  for (int kind = 0; kind < count_of(cluster.kinds()); ++kind) {
    const std::string name = nodes_of_kind(cluster, kind, network);
    PosedRings& node = posed.emplace_back(pose_through_network(cluster.kinds()[kind], name, {}));
    solvers.emplace_back(node.problem, node.first).solve();
    if (!node.passengers.gpus.empty() && nics_may_limit(node, solvers.back().peak())) {
      node = pose_through_network(cluster.kinds()[kind], name, {.folds_passengers = false});
      solvers.pop_back();
      solvers.emplace_back(node.problem, node.first).solve();
    }
    if (rails == Rails::same_nic) {
      node =
          pose_through_network(cluster.kinds()[kind], name, {!node.passengers.gpus.empty(), true});
    }
    ceiling = std::min(ceiling, node.internal_peak);
    result.hop_class = std::max(result.hop_class, node.hop_class);
    if (!node.class_proven) {
      result.notes.push_back(
          fmt::format("the search for a ring over nearer hops on {} stopped early", name));
    }
  }
  CommonRings common = common_rings(solvers, ceiling);
  result.peak = common.peak;
  result.bound = common.bound;
  // A stronger kind's rings may be just as full, since they were fitted to the common peak. Of the
  // kinds that are full, the limit is the one that is weakest on its own.
  std::vector<std::pair<bool, double>> strength;
  for (int kind = 0; kind < count_of(solvers); ++kind) {
    const double internal = posed[kind].internal_peak;
    const double peak = std::min(posed[kind].problem.peak(common.tours[kind]), internal);
    const bool closes_oddly = solvers.size() == 1 && cluster.nodes() % 2 == 1;
    RailedRings railed = keep_to_rails(posed[kind], common.tours[kind], common.peak, closes_oddly);
    result.by_kind.push_back(std::move(railed.rings));
    result.turns.push_back(std::move(railed.turns));
    strength.emplace_back(peak > common.peak * (1 + 1e-9),
                          std::min(solvers[kind].peak(), internal));
  }
  const auto weakest = static_cast<int>(std::ranges::min_element(strength) - strength.begin());
  if (!network || !heed_uplinks(cluster, *network, result))
    describe_limit(result, cluster, weakest, network);
  if (auto changes = rail_changes(cluster, result)) result.notes.push_back(std::move(*changes));
  return result;
}

ClusterRings plan_rings(const Cluster& cluster, Rails rails, const ClusterNetwork* network) {
  ClusterRings result =
      cluster.nodes() == 1 ? inside_one_node(cluster) : across_nodes(cluster, rails, network);
  result.cut_bound = all_gather_bound(cluster);
  if (network && cluster.nodes() > 1) bound_by_uplinks(cluster, *network, result);
  return result;
}

}  // namespace

ClusterRings cluster_rings(const Cluster& cluster, Rails rails) {
  return plan_rings(cluster, rails, nullptr);
}

ClusterRings cluster_rings(const Cluster& cluster, const ClusterNetwork& network) {
  return plan_rings(cluster, Rails::mirrored, &network);
}

}  // namespace gputopo
