// A graph for Graphviz, with every part and link.

#include <fmt/format.h>

#include "base/collections.hpp"
#include "base/text.hpp"
#include "formats/diagram/diagram.hpp"
#include "formats/diagram/drawing.hpp"
#include "model/labels.hpp"
#include "model/part_tree.hpp"

namespace gputopo {
namespace {

std::string dot_node(const Topology& topology, const PartTree& tree, PartId id) {
  return fmt::format("    p{} [label={}, fillcolor=\"{}\"];\n", id,
                     dot_text(part_caption(topology, tree, id)),
                     part_colour(topology.part(id).kind));
}

std::string dot_branch(const Topology& topology, const PartTree& tree, PartId id) {
  if (tree.is_virtual(id)) return "";
  std::string text = dot_node(topology, tree, id);
  for (const PartId child : tree.children[id]) text += dot_branch(topology, tree, child);
  return text;
}

// Edges run from the CPUs down to the fabric switch. Those between GPUs set ranks too, since
// Graphviz draws edges within a rank on top of each other.
std::string dot_edge(const Topology& topology, const Link& link) {
  const PartKind a = topology.part(link.a).kind;
  const PartKind b = topology.part(link.b).kind;
  return fmt::format(
      "  p{} -- p{} [label={}, penwidth={:.2f}, color=\"{}\", fontcolor=\"{}\"{}{}];\n",
      a > b ? link.b : link.a, a > b ? link.a : link.b, dot_text({link_caption(link)}),
      line_width(link.peak.gbps), link_colour(link.kind), link_colour(link.kind),
      link.peak.origin == Origin::assumed ? ", style=dashed" : "",
      link.kind == LinkKind::socket ? ", constraint=false" : "");
}

}  // namespace

Exported write_dot(const Topology& topology, const ExportOptions& /*options*/) {
  const PartTree tree(topology);
  std::string text =
      dot_opening("machine", {topology.name(), "GB/s one way; ~ and dashes: assumed"});
  const int hosts = count_of(topology.hosts());
  for (int host = 0; host < hosts; ++host) {
    text += hosts == 1 ? "  subgraph host {\n"
                       : fmt::format("  subgraph cluster_{} {{\n    label={};\n", host,
                                     dot_text({host_label(topology, host)}));
    for (const PartId root : tree.roots[host]) text += dot_branch(topology, tree, root);
    text += "    { rank=same;";
    for (const PartId root : tree.roots[host]) text += fmt::format(" p{};", root);
    text += " }\n  }\n";
  }
  for (PartId id = 0; id < count_of(topology.parts()); ++id) {
    if (topology.part(id).kind != PartKind::fabric_switch) continue;
    text += dot_node(topology, tree, id).substr(2);
  }
  for (const Link& link : topology.links()) {
    if (!tree.is_virtual(link.b)) text += dot_edge(topology, link);
  }
  return {text + "}\n"};
}

}  // namespace gputopo
