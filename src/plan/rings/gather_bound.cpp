// A narrowest cut divides only one node. If it holds the network, taking in the whole of another
// node adds ranks and no bandwidth; if not, it is no narrower than its narrowest node's part. So
// one node of each kind is enough, with a vertex for the network that weighs all other ranks.

#include "plan/rings/gather_bound.hpp"

#include <numeric>

#include "plan/max_flow.hpp"
#include "plan/measured/shared_rates.hpp"
#include "plan/place/nearest_nics.hpp"
#include "plan/rings/problem.hpp"

namespace gputopo {
namespace {

struct WeighedGraph {
  std::vector<Channel> arcs;
  std::vector<double> ranks;  // by vertex

  void join(int a, int b, double capacity) {
    arcs.push_back({a, b, capacity});
    arcs.push_back({b, a, capacity});
  }

  // The bandwidth that leaves these vertices, for each rank among them.
  double width(const std::vector<bool>& inside) const {
    double leaving = 0;
    for (const Channel& arc : arcs) {
      if (inside[arc.tail] && !inside[arc.head]) leaving += arc.capacity;
    }
    double held = 0;
    for (int vertex = 0; vertex < count_of(ranks); ++vertex) {
      if (inside[vertex]) held += ranks[vertex];
    }
    return held > 0 ? leaving / held : no_arc;
  }
};

WeighedGraph graph_of(const NodeKind& kind, int ranks_elsewhere) {
  const Topology& topology = kind.topology;
  WeighedGraph graph{{}, std::vector<double>(topology.parts().size())};
  for (const int index : kind.gpus) ++graph.ranks[topology.gpu(index).part];
  for (const Link& link : topology.links()) graph.join(link.a, link.b, link.peak.gbps);
  if (ranks_elsewhere == 0) return graph;
  const int network = count_of(graph.ranks);
  graph.ranks.push_back(ranks_elsewhere);
  for (const int port : own_ports(topology, topology.gpu_indices())) {
    const Nic& nic = topology.nics()[port];
    graph.join(nic.part, network, nic.peak.value_or(topology.uplink(nic.part)->peak).gbps);
  }
  return graph;
}

// Dinkelbach's method. A source offers each rank the least width so far; a minimum cut between it
// and a rank is then narrower, if any cut that leaves that rank out is.
double least_width(const WeighedGraph& graph) {
  const int source = count_of(graph.ranks);
  FlowNetwork network(source + 1);
  std::vector<int> sinks;
  for (int vertex = 0; vertex < source; ++vertex) {
    if (graph.ranks[vertex] == 0) continue;
    sinks.push_back(vertex);
    network.add_arc(source, vertex);
  }
  if (sinks.size() < 2) return no_arc;
  std::vector<double> capacities(sinks.size()), entering(source);
  for (const Channel& arc : graph.arcs) {
    network.add_arc(arc.tail, arc.head);
    capacities.push_back(arc.capacity);
    entering[arc.head] += arc.capacity;
  }
  const double ranks = std::reduce(graph.ranks.begin(), graph.ranks.end());
  double least = no_arc;
  for (const int sink : sinks)
    least = std::min(least, entering[sink] / (ranks - graph.ranks[sink]));
  for (int sink = 0; sink < count_of(sinks);) {
    // Cuts that leave out an earlier sink are done with, so those are held in. Often they alone can
    // send what all ranks would.
    for (int i = 0; i < count_of(sinks); ++i) capacities[i] = i < sink ? no_arc : 0;
    const double all = least * (ranks - graph.ranks[sinks[sink]]) * (1 - 1e-12);
    if (std::int64_t steps = 0;
        network.max_flow(capacities, source, sinks[sink], all, steps) == all) {
      ++sink;
      continue;
    }
    for (int i = sink; i < count_of(sinks); ++i) capacities[i] = least * graph.ranks[sinks[i]];
    const double width = graph.width(network.min_cut(capacities, source, sinks[sink]));
    if (width < least * (1 - 1e-12)) {
      least = width;
    } else {
      ++sink;
    }
  }
  return least;
}

}  // namespace

std::optional<double> all_gather_bound(const Cluster& cluster) {
  double least = no_arc;
  for (const NodeKind& kind : cluster.kinds()) {
    least = std::min(least, least_width(graph_of(kind, cluster.ranks() - count_of(kind.gpus))));
    for (const int gpu : kind.gpus) {
      const auto shared = shared_link(kind.topology, kind.topology.gpu(gpu).part);
      if (shared && cluster.nodes() == 1 && kind.topology.gpu(gpu).slice == Slice::whole &&
          cluster.ranks() > 1)
        least = std::min(least, kind.topology.capacity(*shared) / (cluster.ranks() - 1));
    }
  }
  return least == no_arc ? std::nullopt : std::optional(least * (cluster.ranks() - 1));
}

}  // namespace gputopo
