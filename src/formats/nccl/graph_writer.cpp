// A file for NCCL_GRAPH_FILE.

#include "base/message.hpp"
#include "gputopo/nccl_graph.hpp"

#include <fmt/format.h>

#include "base/collections.hpp"
#include "base/text.hpp"
#include "formats/nccl/nccl.hpp"
#include "gputopo/error.hpp"
#include "plan/graph/channels.hpp"

namespace gputopo {
namespace nccl_graph {
namespace {

class GraphWriter {
 public:
  GraphWriter(const Cluster& cluster, const GraphOptions& options)
      : cluster_(cluster), node_(cluster, options), channels_(plan_channels(cluster, node_)) {}

  bool has_channels() const { return channels_.withheld.empty(); }

  Exported write() const {
    constexpr std::string_view file = "<graphs version=\"1\">\n{}{}</graphs>\n";
    if (!has_channels()) {
      return {fmt::format(file, "", ""),
              {fmt::format("the file gains nothing: it has no channels, and leaves the library to "
                           "its own search, since {}",
                           channels_.withheld)}};
    }
    return {
        fmt::format(file, graph_xml(ring_id, channels_.rings), graph_xml(tree_id, channels_.trees)),
        cautions()};
  }

 private:
  std::string graph_xml(GraphId id, const Graph& graph) const {
    const std::vector<Ring>& channels = graph.channels;
    Crossing crossing = crossing_of(channels);
    // Only NCCL swaps channels, and only rings.
    if (node_.dialect() == GraphDialect::rccl || id != ring_id)
      crossing = std::min(crossing, Crossing::free);
    const bool same = std::ranges::all_of(
        channels, [&](const Ring& ring) { return ring.gpus == channels.front().gpus; });
    std::string xml = fmt::format(
        "  <graph id=\"{}\" pattern=\"{}\" crossnic=\"{}\" nchannels=\"{}\" "
        "speedintra=\"{:g}\" speedinter=\"{:g}\" latencyinter=\"0\" typeintra=\"{}\" "
        "typeinter=\"{}\" samechannels=\"{:d}\">\n",
        static_cast<int>(id), graph.pattern, static_cast<int>(crossing), channels.size(),
        graph.intra_speed, graph.inter_speed, keyword_of(graph.intra), keyword_of(graph.inter),
        same);
    for (const Ring& channel : channels) {
      xml += "    <channel>\n" + net_xml(channel.nic_in);
      for (const int gpu : channel.gpus) {
        xml += fmt::format("      <gpu dev=\"{:#x}\"/>\n", node_.gpu_dev(gpu));
      }
      xml += net_xml(channel.nic_out) + "    </channel>\n";
    }
    return xml + "  </graph>\n";
  }

  std::string net_xml(std::optional<int> nic) const {
    if (!nic) return "";
    const auto dev = node_.net_dev(*nic);
    if (!dev) refuse_unnumbered(node_.topology().nics()[*nic]);
    return fmt::format("      <net dev=\"{:#x}\"/>\n", *dev);
  }

  bool in_bus_order() const {
    std::vector<PciAddress> addresses;
    for (const Gpu& gpu : node_.topology().gpus()) {
      if (const auto& address = node_.topology().part(gpu.part).bus_id)
        addresses.push_back(*address);
    }
    return std::is_sorted(addresses.begin(), addresses.end());
  }

  Messages cautions() const {
    const Topology& topology = node_.topology();
    const auto any_gpu = [&](auto test) {
      return std::ranges::any_of(node_.gpus(), [&](int gpu) { return test(topology.gpu(gpu)); });
    };
    Messages lines;
    if (channels_.gains_nothing) {
      lines.emplace_back(
          "the file gains nothing over NCCL's own search, which by its rules finds rings as fast; "
          "leave NCCL_GRAPH_FILE unset, unless the job needs just these channels");
    }
    if (node_.gpus().size() < topology.gpus().size()) {
      lines.push_back(fmt::format(
          "the file fits only a job on exactly GPU {}; a mask keeps their numbers, but a container "
          "or cgroup that hides the others renumbers them, so export from inside it",
          range_list(node_.gpus())));
    }
    if (node_.dialect() == GraphDialect::rccl && channels_.rings.intra > PathType::nvb &&
        std::ranges::any_of(topology.links(),
                            [](const Link& link) { return link.kind == LinkKind::xgmi; })) {
      lines.emplace_back(
          "some hops have no direct xGMI link; RCCL does not relay, so the speeds "
          "and path types are those of PCIe");
    }
    if (any_gpu([](const Gpu& gpu) { return gpu.slice != Slice::whole; }) ||
        (node_.dialect() == GraphDialect::rccl && !in_bus_order())) {
      lines.emplace_back(
          "GPUs are numbered as in the source, and the library may number these "
          "otherwise; a source from NCCL_TOPO_DUMP_FILE has its own numbers");
    }
    if (node_.hosts() > 1) {
      lines.push_back(
          fmt::format("the file takes {} hosts as one NVLink domain; it needs NCCL with "
                      "MNNVL on, and ranks in the source's order of hosts",
                      node_.hosts()));
    }
    if (cluster_.kinds().size() > 1) {
      lines.push_back(
          fmt::format("the file is only for the nodes of kind {} ({}); give every other "
                      "kind its own",
                      node_.kind(), printable(topology.name())));
    }
    return lines;
  }

  const Cluster& cluster_;
  Node node_;
  Channels channels_;
};

}  // namespace
}  // namespace nccl_graph

Exported export_nccl_graph(const Cluster& cluster, const GraphOptions& options) {
  const nccl_graph::GraphWriter writer(cluster, options);
  Exported exported = writer.write();
  if (!writer.has_channels()) return exported;
  try {
    const auto found = check_nccl_graph(exported.content, cluster, options).warnings;
    exported.warnings.insert(exported.warnings.end(), found.begin(), found.end());
  } catch (const InputError& error) {
    throw Unavailable(say("no safe graph file can be written: {}", error.message()));
  }
  return exported;
}

Exported write_nccl_graph(const Topology& topology, const ExportOptions& /*options*/) {
  return export_nccl_graph(Cluster({{topology}}));
}

}  // namespace gputopo
