// A library takes a file's speeds and path types on trust, to choose algorithms and protocols.
// For NCCL, a search by its own rules sets the mark. The planner's rings are written where they
// reach that mark in every respect, and that search's rings where they do not.

#include "plan/graph/channels.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <set>
#include <tuple>

#include "base/collections.hpp"
#include "base/message.hpp"
#include "base/text.hpp"
#include "gputopo/cluster_rings.hpp"
#include "gputopo/error.hpp"
#include "plan/graph/packing.hpp"

namespace gputopo::nccl_graph {
namespace {

constexpr double rounding = 1 + 1e-5;
constexpr double speed_of_no_solution = 0.1;
// NCCL tries no speed below this share of the best that it has found.
constexpr double slowest_share = 0.49;

// What the library's search tries, the fastest first.
std::vector<double> speeds_of(const Node& node) {
  if (node.dialect() == GraphDialect::rccl)
    return {48, 24, 20, 18, 15, 12, 10, 9, 7, 6, 5, 4, 3, 2.4, 1.2, 0.24, 0.12};
  if (!node.networked()) {
    if (node.sm() < 90) return {40, 30, 20, 18, 15, 12, 10, 9, 7, 6, 5, 4, 3};
    if (node.sm() < 100) return {60, 50, 40, 30, 24, 20, 15, 12, 11, 6, 3};
    return {90, 80, 70, 60, 50, 45, 40, 30, 24, 20, 19, 18};
  }
  if (node.sm() < 90)
    return {48, 30, 28, 24, 20, 18, 15, 12, 10, 9, 7, 6, 5, 4, 3, 2.4, 1.2, 0.24, 0.12};
  if (node.sm() < 100)
    return {48, 45, 42, 40, 30, 24, 22, 20, 17.5, 15, 12, 6, 3, 2.4, 1.2, 0.24, 0.12};
  return {96, 86, 80, 48, 45.1, 42, 40, 30, 24, 22, 20, 17.5, 15, 12, 6, 3, 2.4, 1.2, 0.24, 0.12};
}

double speed_within(const Node& node, double most) {
  for (const double speed : speeds_of(node)) {
    if (speed <= most * rounding) return speed;
  }
  return std::min(most, speed_of_no_solution);
}

std::vector<Ring> repeated(const std::vector<Ring>& rings, int count) {
  std::vector<Ring> channels;
  for (int i = 0; i < count; ++i) channels.push_back(rings[i % rings.size()]);
  return channels;
}

// Between nodes they talk through the first GPU alone, since the NIC is that GPU's own.
std::vector<Ring> chains_of(std::vector<Ring> rings) {
  for (Ring& ring : rings) ring.nic_out = ring.nic_in;
  return rings;
}

Graph graph_of(const Budgets& budgets, std::vector<Ring> channels, int pattern, double speed) {
  const Budgets::Rating rating = budgets.rate(channels, pattern);
  return {pattern, std::move(channels), speed, speed, rating.intra, rating.inter};
}

// The terms at one speed, in the order in which NCCL loosens them.
std::vector<Terms> ladder_of(const Budgets& budgets, int pattern, bool may_cross) {
  const Node& node = budgets.node();
  std::set<PathType> intras;
  std::set<PathType> inters;
  for (int gpu = 0; gpu < budgets.gpus(); ++gpu) {
    for (int to = 0; to < gpu; ++to) intras.insert(budgets.hop(gpu, to).type);
    for (const int nic : budgets.nets()) {
      inters.insert({budgets.way_in(nic, gpu).type, budgets.way_out(gpu, nic).type});
    }
  }
  if (intras.empty()) intras.insert(PathType::loc);
  if (!node.networked()) inters.insert(PathType::sys);
  // Between nodes, a hop inside may be no worse than the way to the NIC is allowed to be.
  inters.insert(intras.upper_bound(*inters.begin()), intras.end());
  std::vector<Terms> ladder;
  for (const bool crosses : {false, true}) {
    if (crosses && (!may_cross || count_of(budgets.nets()) < 2)) break;
    for (const PathType inter : inters) {
      for (const PathType intra : intras) {
        if (intra > std::max({inter, PathType::pix, *intras.begin()})) break;
        ladder.push_back({pattern, 0, 0, intra, inter, crosses});
        if (pattern == balanced_tree && node.sm() >= 90 && node.networked() && !crosses) {
          ladder.push_back({plain_tree, 0, 0, intra, inter});
        }
      }
    }
  }
  return ladder;
}

// With two islands of NVLink, NCCL wants two channels, which its trees need there.
int least_rings(const Budgets& budgets) {
  std::vector<int> island;
  for (int gpu = 0; gpu < budgets.gpus(); ++gpu) {
    island.push_back(gpu);
    for (int other = 0; other < gpu; ++other) {
      if (budgets.hop(other, gpu).type == PathType::nvl) island[gpu] = island[other];
    }
  }
  const auto is_shared = [&](int first) { return std::ranges::count(island, first) > 1; };
  return std::ranges::count_if(sorted_unique(island), is_shared) == 2 ? 2 : 1;
}

// A channel is a block of GPU threads, and one cannot fill a wide link.
void split_wide_channels(Graph& rings, int sm) {
  const int count = count_of(rings.channels);
  if (rings.inter_speed < 25 || (sm > 80 && rings.inter_speed < 50 && count > 4)) return;
  if (count == max_rings) return;
  rings.channels = repeated(rings.channels, std::min(2 * count, max_rings));
  rings.intra_speed = rings.inter_speed /= 2;
}

// A worse path type is taken only while nothing is found, and never for more bandwidth.
Graph search_rings(const Budgets& budgets, bool may_cross) {
  const std::vector<double> speeds = speeds_of(budgets.node());
  const std::vector<Terms> ladder = ladder_of(budgets, ring_pattern, may_cross);
  std::vector<Ring> best;
  Terms found;
  for (const double speed : speeds) {
    if (!best.empty() && speed <= slowest_share * found.inter_speed) break;
    for (Terms terms : ladder) {
      if (terms.intra > found.intra || terms.inter > std::max(found.inter, PathType::pxn)) continue;
      terms.intra_speed = terms.inter_speed = speed;
      terms.least =
          std::max(least_rings(budgets),
                   static_cast<int>(count_of(best) * found.inter_speed * rounding / speed) + 1);
      if (auto rings = pack_channels(budgets, terms); !rings.empty()) {
        best = std::move(rings);
        found = terms;
      }
    }
  }
  Graph rings = graph_of(budgets, best, ring_pattern, found.inter_speed);
  split_wide_channels(rings, budgets.node().sm());
  for (auto speed = speeds.rbegin(); !best.empty() && speed != speeds.rend(); ++speed) {
    if (*speed <= rings.inter_speed) continue;
    found.intra_speed = found.inter_speed = *speed;
    found.least = count_of(rings.channels);
    auto faster = pack_channels(budgets, found);
    if (faster.empty()) break;
    rings = graph_of(budgets, std::move(faster), ring_pattern, *speed);
  }
  return rings;
}

// Behind an NVSwitch NCCL tries only neighbours, and with over four GPUs finds no faster trees.
bool keeps_ring_order(const Node& node) {
  const std::vector<int>& gpus = node.gpus();
  return !node.networked() && gpus.size() > 4 &&
         node.hop(gpus.front(), gpus.back()).kind == PathKind::switched;
}

std::vector<Ring> trees_on(const Budgets& budgets, const std::vector<Ring>& chains,
                           const Terms& terms) {
  const Budgets::Rating inside = budgets.rate(chains, terms.pattern, terms.inter_speed);
  const bool fit = inside.intra <= terms.intra && inside.inter <= terms.inter &&
                   inside.top_speed * rounding >= terms.intra_speed &&
                   budgets.rate(chains, terms.pattern).top_speed * rounding >= terms.inter_speed;
  if (fit) return chains;
  return keeps_ring_order(budgets.node()) ? std::vector<Ring>{} : pack_channels(budgets, terms);
}

// As many trees as rings. Two nodes use the speed inside a node, so NCCL then raises that alone.
Graph search_trees(const Budgets& budgets, const Graph& rings) {
  const std::vector<double> speeds = speeds_of(budgets.node());
  const int pattern = budgets.gpus() == 1 ? plain_tree : balanced_tree;
  const std::vector<Terms> ladder = ladder_of(budgets, pattern, pattern == balanced_tree);
  const std::vector<Ring> chains = chains_of(rings.channels);
  for (int at = 0; at < count_of(speeds); ++at) {
    for (Terms terms : ladder) {
      terms.intra_speed = terms.inter_speed = speeds[at];
      terms.least = terms.most = count_of(chains);
      Graph trees = graph_of(budgets, trees_on(budgets, chains, terms), terms.pattern, speeds[at]);
      if (trees.channels.empty()) continue;
      for (int up = at - 1; up >= 0 && trees.intra_speed < 2 * trees.inter_speed; --up) {
        terms.intra_speed = speeds[up];
        auto faster = trees_on(budgets, trees.channels, terms);
        if (faster.empty()) break;
        trees = graph_of(budgets, std::move(faster), terms.pattern, speeds[at]);
        trees.intra_speed = speeds[up];
      }
      return trees;
    }
  }
  return graph_of(budgets, chains, pattern, speed_of_no_solution);
}

// By kind of node. A job runs at the least count and speed of any.
using JobRings = std::vector<Graph>;

struct Outcome {
  std::vector<Channels> kinds;
  int count = 0;
  double ring_speed = 1e9;
  double tree_intra = 1e9;
  double tree_inter = 1e9;
  bool ring_ll128 = true;
  bool tree_ll128 = true;
  bool balanced = true;
  bool on_rails = true;
  bool guessed = false;

  double total() const { return count * ring_speed; }
  bool reaches(const Outcome& mark) const {
    const auto keeps = [&](double Outcome::*speed) {
      return count * (this->*speed) * rounding >= mark.count * (mark.*speed);
    };
    return count >= mark.count && keeps(&Outcome::ring_speed) && keeps(&Outcome::tree_intra) &&
           keeps(&Outcome::tree_inter) && ring_ll128 >= mark.ring_ll128 &&
           tree_ll128 >= mark.tree_ll128 && balanced >= mark.balanced;
  }
  auto merit() const { return std::tuple(std::lround(total() * 100), on_rails, ring_ll128); }
};

class NcclChannels {
 public:
  // The files of several kinds must agree, so then none depends on its own numbers for nets.
  NcclChannels(const Cluster& cluster, const Node& node) : cluster_(cluster) {
    for (int kind = 0; kind < count_of(cluster.kinds()); ++kind) {
      nodes_.push_back(cluster.kinds().size() == 1 ? node
                                                   : Node(cluster, {GraphDialect::nccl, kind}));
      budgets_.emplace_back(nodes_.back());
    }
  }

  Channels plan(const ClusterRings& planned, int kind) const {
    if (std::ranges::any_of(budgets_, &Budgets::splits_host)) {
      return {
          "some GPUs reach a NIC faster than each other, so NCCL takes the host for several "
          "nodes, and would refuse any channel through all of it"};
    }
    const Outcome mark = outcome_of(searched(true));
    Outcome best;
    const auto consider = [&](Outcome next) {
      if (next.count == 0 || (mark.count > 0 && !next.reaches(mark))) return;
      if (best.count == 0 || next.merit() > best.merit()) best = std::move(next);
    };
    // Rings that cross rails by choice would be slower on many networks than they seem.
    const auto consider_planned = [&](const ClusterRings& rings) {
      const auto keep_rails = [&](const auto& each) { return crossing_of(each) != Crossing::free; };
      if (std::ranges::all_of(rings.by_kind, keep_rails) || !mark.on_rails || mark.count == 0)
        consider(outcome_of(fitted(rings)));
    };
    consider_planned(planned);
    consider(mark);
    if (!best.on_rails) consider_planned(cluster_rings(cluster_, Rails::same_nic));
    if (!best.on_rails) consider(outcome_of(searched(false)));
    if (best.count == 0) return {"no ring has a path that NCCL would take"};
    if (best.guessed || mark.guessed)
      return {"the source does not tell a PCIe speed or a NIC's place that the speeds rest on"};
    Channels channels = std::move(best.kinds[kind]);
    channels.gains_nothing = best.merit() <= mark.merit();
    return channels;
  }

 private:
  JobRings searched(bool may_cross) const {
    JobRings kinds;
    for (const Budgets& each : budgets_) kinds.push_back(search_rings(each, may_cross));
    return kinds;
  }

  // The copies and the speed that NCCL would give the same rings.
  JobRings fitted(const ClusterRings& planned) const {
    const Node& oldest = *std::ranges::min_element(nodes_, {}, &Node::sm);
    const int size = count_of(planned.by_kind.front());
    double top = 1e9;
    for (const Budgets& each : budgets_) {
      top = std::min(top, each.rate(planned.by_kind[each.node().kind()], ring_pattern).top_speed);
    }
    double chosen = speed_within(oldest, top);
    int copies = top > 0 ? 1 : 0;
    for (const double speed : speeds_of(oldest)) {
      if (speed <= slowest_share * chosen) break;
      const int fitting = std::min(static_cast<int>(top * rounding / speed), max_rings / size);
      if (fitting * speed <= copies * chosen * rounding) continue;
      copies = fitting;
      chosen = speed;
    }
    JobRings kinds;
    for (const Budgets& each : budgets_) {
      kinds.push_back(graph_of(each, repeated(planned.by_kind[each.node().kind()], copies * size),
                               ring_pattern, chosen));
      if (2 * copies * size <= max_rings) split_wide_channels(kinds.back(), oldest.sm());
    }
    return kinds;
  }

  Outcome outcome_of(JobRings kinds) const {
    Outcome outcome{.count = max_rings};
    for (const Graph& rings : kinds)
      outcome.count = std::min(outcome.count, count_of(rings.channels));
    if (outcome.count == 0) return {};
    for (const Budgets& each : budgets_) {
      Graph& rings = kinds[each.node().kind()];
      rings.channels.resize(outcome.count);
      const Graph trees = search_trees(each, rings);
      outcome.ring_speed = std::min(outcome.ring_speed, rings.inter_speed);
      outcome.tree_intra = std::min(outcome.tree_intra, trees.intra_speed);
      outcome.tree_inter = std::min(outcome.tree_inter, trees.inter_speed);
      outcome.ring_ll128 &= allows_ll128(each.node().sm(), rings.intra, rings.inter);
      outcome.tree_ll128 &= allows_ll128(each.node().sm(), trees.intra, trees.inter);
      outcome.balanced &= trees.pattern == balanced_tree;
      outcome.on_rails &= keeps_rails(crossing_of(rings.channels), cluster_.nodes());
      outcome.guessed |= each.rate(rings.channels, ring_pattern).guessed;
      outcome.kinds.push_back({{}, rings, trees});
    }
    return outcome;
  }

  const Cluster& cluster_;
  std::deque<Node> nodes_;
  std::deque<Budgets> budgets_;
};

// RCCL answers from tables for most machines, so there is no search to measure against. Its
// speeds are the highest in its list that overload no link.
Channels rccl_channels(const ClusterRings& planned, const Node& node) {
  constexpr double widest_channel = 25;
  const std::vector<Ring>& rings = planned.by_kind[node.kind()];
  const int most_copies = max_rings / count_of(rings);
  const double copies = std::min<double>(
      std::ceil(*planned.peak / widest_channel / count_of(rings) / rounding), most_copies);
  const auto graph = [&](std::vector<Ring> channels, int pattern) {
    const Demand demand = node.demand(channels, pattern);
    const double peak = std::min(*planned.peak, demand.peak.value_or(*planned.peak));
    const double speed = speed_within(node, peak / count_of(channels));
    return Graph{pattern, std::move(channels), speed,
                 speed,   demand.intra,        std::max(demand.inter, PathType::pix)};
  };
  const std::vector<Ring> channels = repeated(rings, static_cast<int>(copies) * count_of(rings));
  return {{},
          graph(channels, ring_pattern),
          graph(chains_of(channels), node.networked() ? plain_tree : balanced_tree)};
}

bool has_unknown_links(const NodeKind& kind) {
  const auto unknown = [&](int gpu) { return kind.topology.gpu(gpu).fabric_unknown; };
  return kind.gpus.size() > 1 && std::ranges::any_of(kind.gpus, unknown);
}

}  // namespace

void refuse_unnumbered(const Nic& nic) {
  throw InputError(
      say("a ring uses the NIC {}, which has no number; add it to {}, or drop it with {}",
          in_quotes(nic.name), Option::nets, Option::without));
}

Channels plan_channels(const Cluster& cluster, const Node& node) {
  const ClusterRings planned = cluster_rings(cluster, Rails::mirrored);
  if (!planned.peak) throw Unavailable("a job of one GPU has no rings, and needs no graph file");
  for (const Ring& ring : planned.by_kind[node.kind()]) {
    for (const auto& nic : {ring.nic_in, ring.nic_out}) {
      if (nic && !node.net_dev(*nic)) refuse_unnumbered(node.topology().nics()[*nic]);
    }
  }
  if (std::ranges::any_of(cluster.kinds(), has_unknown_links)) {
    return {"the source does not tell the GPUs' links, as a file from NCCL_TOPO_DUMP_FILE would"};
  }
  if (node.dialect() == GraphDialect::rccl) return rccl_channels(planned, node);
  return NcclChannels(cluster, node).plan(planned, node.kind());
}

}  // namespace gputopo::nccl_graph
