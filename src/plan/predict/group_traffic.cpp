// A group's ranks on one node are a piece. Few pieces differ, and few nodes in their pieces, so
// each is planned and loaded once.

#include "plan/predict/group_traffic.hpp"

#include <set>
#include <tuple>

#include "base/collections.hpp"
#include "base/message.hpp"
#include "base/text.hpp"
#include "plan/predict/busy_times.hpp"
#include "plan/rings/hops.hpp"

namespace gputopo {
namespace {

using NicShares = std::map<int, double>;

struct GroupPiece {
  Job job;
  std::vector<Ring> rings;
  NicShares in, out;  // GB
};

struct PieceOnNode {
  int node = 0;
  const GroupPiece* piece = nullptr;
};

// What can stay on its NIC's rail does, and the rest goes in order.
void send_between(UplinkLoads& loads, PieceOnNode from, PieceOnNode to) {
  NicShares out = from.piece->out, in = to.piece->in;
  for (const bool same_only : {true, false}) {
    for (auto& [exit, leaving] : out) {
      for (auto& [entry, arriving] : in) {
        const double both = std::min(leaving, arriving);
        if (both < 1e-12 || (same_only && exit != entry)) continue;
        loads.send({from.node, exit}, {to.node, entry}, both);
        leaving -= both;
        arriving -= both;
      }
    }
  }
}

class GroupLoader {
 public:
  GroupLoader(const Cluster& cluster, const ClusterNetwork* network, GroupShape shape)
      : cluster_(cluster), network_(network), shape_(shape), by_node_(cluster.nodes()) {
    if (network) uplinks_.emplace(cluster, *network);
    const auto kinds = cluster.kinds();
    std::map<std::pair<const Machine*, std::vector<int>>, int> firsts;
    for (int kind = 0; kind < count_of(kinds); ++kind) {
      const std::pair key{&kinds[kind].topology.description(), kinds[kind].gpus};
      first_alike_.push_back(firsts.try_emplace(key, kind).first->second);
    }
    traffic_.costs.ranks = shape.size;
  }

  void add_group(int first_rank) {
    std::vector<PieceOnNode> group;
    for (int member = 0; member < shape_.size;) {
      const RankSite site = cluster_.site(first_rank + member * shape_.stride);
      const int left = count_of(cluster_.kinds()[site.kind].gpus) - site.local_rank;
      const int count = std::min(shape_.size - member, (left - 1) / shape_.stride + 1);
      const GroupPiece& piece = piece_at(site, count, by_rings() && group.size() % 2 == 1);
      group.push_back({site.node, &piece});
      by_node_[site.node].push_back(&piece);
      member += count;
    }
    ClusterCosts& costs = traffic_.costs;
    costs.hosts = costs.nodes = std::max(costs.nodes, count_of(group));
    if (uplinks_ && group.size() > 1) load_uplinks(group);
  }

  GroupTraffic finish() {
    std::set<std::vector<const GroupPiece*>> seen;
    for (int node = 0; node < cluster_.nodes(); ++node) {
      if (seen.insert(by_node_[node]).second) load_node(node);
    }
    if (uplinks_) traffic_.uplinks = uplinks_->limit();
    NodeCosts& worst = traffic_.costs.worst;
    worst.ring = worst.all_to_all = worst.sendrecv = with_uplinks(cost_, traffic_.uplinks.seconds);
    return traffic_;
  }

 private:
  bool by_rings() const {
    return shape_.collective != Collective::all_to_all && shape_.collective != Collective::sendrecv;
  }

  const GroupPiece& piece_at(const RankSite& site, int count, bool odd) {
    const int alike = first_alike_[site.kind];
    const auto [entry, is_new] = pieces_.try_emplace({alike, site.local_rank, count, odd});
    GroupPiece& piece = entry->second;
    if (!is_new) return piece;
    const NodeKind& kind = cluster_.kinds()[alike];
    std::vector<int> gpus(count);
    for (int at = 0; at < count; ++at) gpus[at] = kind.gpus[site.local_rank + at * shape_.stride];
    piece.job = job_of(kind.topology, gpus);
    if (by_rings() && count == shape_.size) {
      piece.rings = best_rings(kind.topology, gpus).rings;
    } else if (by_rings()) {
      const Cluster pair({{kind.topology, gpus, 2}});
      piece.rings = cluster_rings(pair).through(pair, odd ? 1 : 0);
    }
    BusyTimes alone(kind.topology, *piece.job.front());
    load(alone, kind.topology, piece);
    piece.in = alone.carried(Way::in);
    piece.out = alone.carried(Way::out);
    traffic_.costs.node_gpus = std::max(traffic_.costs.node_gpus, count);
    traffic_.costs.nvidia = traffic_.costs.nvidia || piece.job.front()->vendor != Vendor::amd;
    return piece;
  }

  void load(BusyTimes& busy, const Topology& topology, const GroupPiece& piece) {
    if (shape_.collective == Collective::all_to_all) busy.all_to_all(piece.job, shape_.size);
    if (shape_.collective == Collective::sendrecv) busy.sendrecv(piece.job, shape_.size);
    for (const Ring& ring : piece.rings) {
      const RingRoutes routes = routes_of(topology, ring, piece.job);
      note_ring_routes(traffic_.costs.worst, topology, routes);
      busy.ring_inside(ring, routes, 1.0 / count_of(piece.rings));
      busy.ring_ends(ring, routes, 1.0 / count_of(piece.rings));
    }
  }

  void load_uplinks(const std::vector<PieceOnNode>& group) {
    if (shape_.collective != Collective::all_to_all) {
      for (std::size_t at = 0; at < group.size(); ++at)
        send_between(*uplinks_, group[at], group[(at + 1) % group.size()]);
      return;
    }
    std::vector<UplinkLoads::Member> members;
    for (const auto& [node, piece] : group) {
      const double remote = 1 - static_cast<double>(piece->job.size()) / shape_.size;
      for (const auto& [nic, sent] : piece->out) members.push_back({{node, nic}, sent / remote});
    }
    uplinks_->exchange(members, 1.0 / shape_.size);
  }

  void load_node(int node) {
    const Topology& topology = cluster_.kinds()[cluster_.kind_of(node)].topology;
    BusyTimes busy(topology, *by_node_[node].front()->job.front());
    for (const GroupPiece* piece : by_node_[node]) load(busy, topology, *piece);
    cost_ = slower_of(cost_, busy.cost());
    if (busy.seconds_at_peak() <= traffic_.seconds_in_nodes * (1 + 1e-9)) return;
    traffic_.seconds_in_nodes = busy.seconds_at_peak();
    traffic_.fullest_in_nodes = in_words(topology, sorted_unique(busy.fullest()));
    if (cluster_.kinds().size() == 1) return;
    traffic_.fullest_in_nodes +=
        say(", on node {} ({})", node,
            printable(network_ ? network_->data().names[node] : topology.name()));
  }

  const Cluster& cluster_;
  const ClusterNetwork* network_;
  GroupShape shape_;
  std::vector<int> first_alike_;  // by kind
  std::map<std::tuple<int, int, int, bool>, GroupPiece> pieces_;
  std::vector<std::vector<const GroupPiece*>> by_node_;
  std::optional<UplinkLoads> uplinks_;
  TrafficCost cost_;
  GroupTraffic traffic_;
};

}  // namespace

GroupTraffic group_traffic(const Cluster& cluster, const ClusterNetwork* network,
                           GroupShape shape) {
  GroupLoader loader(cluster, network, shape);
  for (int block = 0; block < cluster.ranks(); block += shape.size * shape.stride) {
    for (int offset = 0; offset < shape.stride; ++offset) loader.add_group(block + offset);
  }
  return loader.finish();
}

}  // namespace gputopo
