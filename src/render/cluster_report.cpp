#include "render/cluster_report.hpp"

#include <fmt/format.h>

#include "base/collections.hpp"
#include "base/sizes.hpp"
#include "base/text.hpp"
#include "gputopo/cluster_trees.hpp"
#include "gputopo/measured_topology.hpp"
#include "plan/rings/hops.hpp"
#include "render/graph_report.hpp"
#include "render/plans_text.hpp"
#include "render/predictions.hpp"
#include "render/results.hpp"
#include "render/table.hpp"

namespace gputopo {
namespace {

bool reaches_bound(const ClusterRings& rings) {
  return !rings.peak || (rings.bound && RingSet{{}, {}, rings.peak, rings.bound}.optimal());
}

std::span<const Ring> rings_through(const ClusterRings& rings, int kind) {
  if (kind >= count_of(rings.by_kind)) return {};
  return rings.by_kind[kind];
}

std::string ring_path_text(const Topology& topology, const Ring& ring) {
  std::vector<std::string> stops;
  if (ring.nic_in) stops.push_back(topology.nics()[*ring.nic_in].name);
  for (const int gpu : ring.gpus) stops.push_back(std::to_string(gpu));
  if (ring.nic_out) stops.push_back(topology.nics()[*ring.nic_out].name);
  return join(stops, " > ");
}

std::string indirect_hops_text(const NodeKind& kind, std::span<const Ring> rings) {
  const Topology& topology = kind.topology;
  const Job job = job_of(topology, kind.gpus);
  std::vector<std::string> detours;
  for (const Ring& ring : rings) {
    const std::vector<Route> hops = routes_of(topology, ring, job).hops;
    for (int i = 0; i < count_of(hops); ++i) {
      const int from = ring.gpus[i];
      const int to = ring.gpus[(i + 1) % ring.gpus.size()];
      const Route& route = hops[i];
      if (route.kind <= PathKind::switched) continue;
      detours.push_back(fmt::format("{}-{} {}", std::min(from, to), std::max(from, to),
                                    route.via.empty()
                                        ? std::string(name_of(route.kind))
                                        : "via " + comma_list(sorted_unique(route.via))));
    }
  }
  return detours.empty() ? "" : "Indirect hops: " + join(sorted_unique(detours), "; ") + "\n";
}

std::string ring_table(const NodeKind& kind, std::span<const Ring> rings) {
  std::vector<std::string> paths;
  for (const Ring& ring : rings) paths.push_back(ring_path_text(kind.topology, ring));
  std::vector<TableRow> table;
  for (auto path = paths.begin(); path != paths.end(); ++path) {
    if (std::find(paths.begin(), path, *path) != path) continue;
    table.push_back({"", fmt::format("{} x", std::count(path, paths.end(), *path)), *path});
  }
  return format_table(table) + indirect_hops_text(kind, rings);
}

Json detours_json(const Topology& topology, const Ring& ring) {
  const std::vector<Route> hops = routes_of(topology, ring, job_of(topology, ring.gpus)).hops;
  Json list = Json::array();
  for (int i = 0; i < count_of(hops); ++i) {
    if (hops[i].via.empty()) continue;
    list.push(Json::object({{"from", ring.gpus[i]},
                            {"to", ring.gpus[(i + 1) % ring.gpus.size()]},
                            {"via", hops[i].via}}));
  }
  return list;
}

RingTurns turns_of(const ClusterRings& rings, int kind) {
  return kind < count_of(rings.turns) ? rings.turns[kind] : RingTurns{};
}

std::string turns_text(const RingTurns& turns) {
  if (turns.odd.empty()) return "";
  return fmt::format("Rails: to keep each ring on its rail, odd nodes {}{}\n",
                     turns.paired ? "swap the rings in pairs" : "run each ring backwards",
                     turns.last.empty() ? "" : ", and the last two nodes close them");
}

Json turns_json(const Topology& topology, const RingTurns& turns) {
  return Json::object({{"odd", ring_list_json(topology, turns.odd)},
                       {"next_to_last", ring_list_json(topology, turns.next_to_last)},
                       {"last", ring_list_json(topology, turns.last)}});
}

const char* ring_figure_name(bool measured) {
  return measured ? "measured ring rate" : "ring peak";
}

std::string peak_line(const Cluster& cluster, const ClusterRings& rings) {
  const std::string job = cluster.nodes() == 1
                              ? "GPUs " + range_list(cluster.kinds().front().gpus)
                              : fmt::format("{} nodes, {} ranks", cluster.nodes(), cluster.ranks());
  std::string line = fmt::format(
      "{}: {} {} GB/s{}", job, ring_figure_name(is_measured(cluster.kinds().front().topology)),
      figure(*rings.peak), over_hops(cluster.kinds().front().topology, rings.hop_class));
  if (reaches_bound(rings)) return line + ", which is the upper bound\n";
  if (rings.bound) line += fmt::format(", with an upper bound of {} GB/s", figure(*rings.bound));
  return line + "\n";
}

std::string kind_heading(const NodeKind& kind, int first_node) {
  const std::string nodes =
      kind.nodes == 1 ? fmt::format("Node {}", first_node)
                      : fmt::format("Nodes {}-{}", first_node, first_node + kind.nodes - 1);
  return fmt::format("{} ({}, GPUs {}):\n", nodes, printable(kind.topology.name()),
                     range_list(kind.gpus));
}

std::string node_trees_text(int nodes) {
  return fmt::format(
      "Trees: a chain in each ring's order, joined by two binary trees of depth {} from nodes {} "
      "and {}\n",
      node_tree_depth(nodes), node_tree_root(nodes, 0), node_tree_root(nodes, 1));
}

Messages cluster_notes(const ops::Explored& explored) {
  const Cluster& cluster = explored.cluster;
  Messages notes;
  if (explored.network) {
    append(notes, explored.network->notes());
  } else if (cluster.nodes() > 1) {
    notes.emplace_back("the network between nodes is taken as non-blocking");
  }
  append(notes, explored.rings.notes);
  const bool mixed = std::ranges::any_of(cluster.kinds(), [&](const NodeKind& kind) {
    return kind.topology.name() != cluster.kinds().front().topology.name();
  });
  for (const NodeKind& kind : cluster.kinds()) {
    for (const Message& note : kind.topology.notes()) {
      const Message line = mixed ? kind.topology.name() + ": " + note : note;
      add_once(notes, line);
    }
  }
  return notes;
}

Json node_kinds_json(const Cluster& cluster, const ClusterRings& rings) {
  Json list = Json::array();
  for (int node = 0; node < cluster.nodes();) {
    const int position = cluster.kind_of(node);
    const NodeKind& kind = cluster.kinds()[position];
    list.push(
        Json::object({{"name", kind.topology.name()},
                      {"first_node", node},
                      {"nodes", kind.nodes},
                      {"first_rank", cluster.first_rank(node)},
                      {"gpus", kind.gpus},
                      {"rings", ring_list_json(kind.topology, rings_through(rings, position))},
                      {"turns", turns_json(kind.topology, turns_of(rings, position))}}));
    node += kind.nodes;
  }
  return list;
}

Json node_trees_json(int nodes) {
  Json list = Json::array();
  for (int tree = 0; nodes > 1 && tree < trees_per_ring; ++tree) {
    list.push(Json::object(
        {{"root_node", node_tree_root(nodes, tree)}, {"depth", node_tree_depth(nodes)}}));
  }
  return list;
}

std::string format_rings(const Cluster& cluster, const ClusterRings& rings) {
  if (!rings.peak) return "One GPU needs no ring.\n";
  const int count = count_of(rings_through(rings, 0));
  std::string text =
      peak_line(cluster, rings) +
      fmt::format("{}, each with {} GB/s:\n", counted(count, "ring"), figure(*rings.peak / count));
  for (int node = 0; node < cluster.nodes();) {
    const int position = cluster.kind_of(node);
    const NodeKind& kind = cluster.kinds()[position];
    if (cluster.kinds().size() > 1) text += kind_heading(kind, node);
    text +=
        ring_table(kind, rings_through(rings, position)) + turns_text(turns_of(rings, position));
    node += kind.nodes;
  }
  if (cluster.nodes() > 1) text += node_trees_text(cluster.nodes());
  if (!rings.bottleneck.empty()) text += "Bottleneck: " + printable(rings.bottleneck) + "\n";
  if (rings.cut_bound) {
    text += fmt::format("Cut bound: no all-gather algorithm beats a bus bandwidth of {} GB/s\n",
                        figure(*rings.cut_bound));
  }
  return text;
}

Json rings_json(const Cluster& cluster, const ClusterRings& rings) {
  return result_object()
      .add("ranks", cluster.ranks())
      .add("nodes", cluster.nodes())
      .add("rings", ring_list_json(cluster.kinds().front().topology, rings_through(rings, 0)))
      .add("ring_peak", rings.peak)
      .add("bound", rings.bound)
      .add("optimal", reaches_bound(rings))
      .add("hop_class", rings.peak ? Json(name_of(rings.hop_class)) : Json())
      .add("cut_bound", rings.cut_bound)
      .add("bottleneck", Json::text_or_null(rings.bottleneck))
      .add("trees", node_trees_json(cluster.nodes()))
      .add("kinds", node_kinds_json(cluster, rings));
}

std::string format_failure_cost(const ops::FailureCost& cost, std::optional<double> peak_after,
                                bool measured) {
  const std::string lead = "Without " + printable(join(cost.failures, ", "));
  const char* name = ring_figure_name(measured);
  if (!cost.peak_before)
    return fmt::format("{}: there is no {} before to compare with\n", lead, name);
  const std::string before = figure(*cost.peak_before);
  if (!peak_after) return fmt::format("{}: no ring is left of {} GB/s\n", lead, before);
  const std::string after = figure(*peak_after);
  if (after == before) return fmt::format("{}: the {} stays at {} GB/s\n", lead, name, before);
  const double change = *peak_after / *cost.peak_before - 1;
  return fmt::format(
      "{}: the {} goes from {} to {} GB/s ({:+.1f}%){}\n", lead, name, before, after, 100 * change,
      change > 0 ? ", since the rings now take paths that they kept off before" : "");
}

std::string format_layout(const std::vector<GroupRate>& layout, std::uint64_t bytes) {
  std::vector<TableRow> table{{"Group", "size", "collective", "peak", "busbw", "bottleneck"}};
  for (const GroupRate& group : layout) {
    table.push_back(
        {group.kind.name, std::to_string(group.kind.size),
         std::string(name_of(group.kind.collective)), group.peak ? figure(*group.peak) : "-",
         group.busbw ? figure(*group.busbw) : "-", group.peak ? group.bottleneck : "-"});
  }
  return fmt::format(
      "\nEach group while all of its kind run (GB/s, with busbw predicted at {}):\n{}",
      format_size(bytes), format_table(table));
}

Json layout_json(const std::vector<GroupRate>& layout) {
  Json list = Json::array();
  for (const GroupRate& group : layout) {
    list.push(Json::object({{"name", group.kind.name},
                            {"size", group.kind.size},
                            {"collective", name_of(group.kind.collective)},
                            {"peak", group.peak},
                            {"busbw", group.busbw},
                            {"bottleneck", Json::text_or_null(group.bottleneck)}}));
  }
  return list;
}

}  // namespace

Json ring_list_json(const Topology& topology, std::span<const Ring> rings) {
  const auto name = [&](std::optional<int> nic) {
    return nic ? Json(topology.nics()[*nic].name) : Json();
  };
  Json list = Json::array();
  for (const Ring& ring : rings) {
    list.push(Json::object({{"gpus", ring.gpus},
                            {"nic_in", name(ring.nic_in)},
                            {"nic_out", name(ring.nic_out)},
                            {"detours", detours_json(topology, ring)}}));
  }
  return list;
}

std::string to_text(const ops::Explored& explored, Spelling spelling) {
  const Cluster& cluster = explored.cluster;
  const ClusterRings& rings = explored.rings;
  const bool measured = is_measured(cluster.kinds().front().topology);
  std::string text =
      explored.without ? format_failure_cost(*explored.without, rings.peak, measured) : "";
  text += format_rings(cluster, rings);
  if (explored.graph) text += "\n" + format_graph_report(*explored.graph, rings.peak, measured);
  if (explored.rank) text += format_rank(cluster, rings, *explored.rank);
  if (!explored.layout.empty())
    text += format_layout(explored.layout, explored.predictions.sizes.back());
  return text + format_predictions(explored.model, explored.predictions) +
         format_notes(cluster_notes(explored), spelling);
}

Json to_json(const ops::Explored& explored) {
  const Cluster& cluster = explored.cluster;
  Json json = rings_json(cluster, explored.rings);
  json.add("notes", cluster_notes(explored));
  if (is_measured(cluster.kinds().front().topology)) json.add("measured", true);
  if (const auto& cost = explored.without) {
    json.add("without",
             Json::object({{"parts", cost->failures}, {"ring_peak_before", cost->peak_before}}));
  }
  if (const auto& graph = explored.graph)
    json.add("graph", to_json(*graph, cluster.kinds()[graph->kind].topology));
  if (explored.rank) json.add("rank", rank_json(cluster, explored.rings, *explored.rank));
  if (!explored.layout.empty()) json.add("layout", layout_json(explored.layout));
  add_predictions(json, explored.model, explored.predictions);
  return json;
}

}  // namespace gputopo
