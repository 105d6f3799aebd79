// Which GPU is which, who is using them, and the rest of what `show` prints.

#include <fmt/format.h>

#include <map>

#include "base/collections.hpp"
#include "base/sizes.hpp"
#include "base/text.hpp"
#include "render/results.hpp"
#include "render/table.hpp"
#include "render/topology_text.hpp"

namespace gputopo {
namespace {

using ops::Ordinals;

enum IdColumn { gpu_column, host_column, tool_column, ordinal_column, bus_column, id_columns = 7 };

TableRow id_row(const Topology& topology, const Ordinals& ordinals, const Gpu& gpu, bool any_mig) {
  // MIG slices each take a number of ours, which moves those of the whole GPUs after them.
  const int tool_number = any_mig && gpu.vendor != Vendor::amd ? *gpu.physical : *gpu.host_index;
  const Part& part = topology.part(gpu.part);
  const auto ordinal = ordinals.by_index.find(gpu.index);
  return {std::to_string(gpu.index),
          topology.hosts().size() > 1 ? host_label(topology, part.host) : "",
          std::to_string(tool_number),
          ordinal != ordinals.by_index.end()       ? std::to_string(ordinal->second)
          : ordinals.uncertain.contains(gpu.index) ? "?"
                                                   : "hidden",
          part.bus_id ? part.bus_id->str() : "",
          gpu.uuid,
          gpu.device_node};
}

// Makes a row stand for the next GPU too, where only their numbers differ and each is one higher.
bool extend_row(TableRow& run, const TableRow& next) {
  TableRow longer = run;
  for (int column = 0; column < id_columns; ++column) {
    const bool counts = column != host_column && column < bus_column;
    const int number = counts ? parse_int(next[column]).value_or(-1) : -1;
    const auto ends = split(run[column], '-');
    if (number >= 0 ? parse_int(ends.back()) != number - 1 : run[column] != next[column])
      return false;
    if (number >= 0) longer[column] = fmt::format("{}-{}", ends.front(), number);
  }
  run = longer;
  return true;
}

TableRow id_header(const Topology& topology) {
  const auto all_from = [&](Vendor vendor) {
    return std::ranges::count(topology.gpus(), vendor, &Gpu::vendor) == count_of(topology.gpus());
  };
  const bool nvidia = all_from(Vendor::nvidia), amd = all_from(Vendor::amd);
  return {"GPU",
          "Host",
          nvidia ? "nvidia-smi"
          : amd  ? "ROCm index"
                 : "Index",
          nvidia ? "CUDA ordinal"
          : amd  ? "HIP ordinal"
                 : "Ordinal",
          "Bus id",
          "UUID",
          "Device node"};
}

// Less the columns that the source cannot fill.
std::string format_gpu_ids(const Topology& topology, const Ordinals& ordinals) {
  constexpr int most_single_rows = 16;
  const bool any_mig = std::ranges::count(topology.gpus(), Slice::mig, &Gpu::slice) > 0;
  std::vector<TableRow> rows{id_header(topology)};
  for (const Gpu& gpu : topology.gpus()) {
    const TableRow row = id_row(topology, ordinals, gpu, any_mig);
    const bool merge = count_of(topology.gpus()) > most_single_rows && rows.size() > 1;
    if (!merge || !extend_row(rows.back(), row)) rows.push_back(row);
  }
  for (int column = id_columns - 1; column >= 0; --column) {
    const auto blank = [&](const TableRow& row) { return row[column].empty(); };
    const bool unused = std::all_of(rows.begin() + 1, rows.end(), blank);
    for (TableRow& row : rows) {
      if (blank(row)) row[column] = "?";
      if (unused) row.erase(row.begin() + column);
    }
  }
  return fmt::format(
      "Which GPU is which, {}\n{}{}",
      ordinals.masks.empty() ? "with no mask set" : "under " + join(ordinals.masks, " and "),
      format_table(rows), format_list(ordinals.notes));
}

std::string format_gpu_use(const ops::Shown& shown) {
  const Topology& topology = shown.topology;
  const auto& claims = shown.claims;
  if (claims.empty() &&
      std::ranges::none_of(topology.gpus(), [](const Gpu& gpu) { return gpu.memory.has_value(); }))
    return "";
  std::vector<TableRow> rows{{"GPU", "Memory used", "Claimed by"}};
  for (const Gpu& gpu : topology.gpus()) {
    const Holder* holder = shown.holder_of(gpu.index);
    rows.push_back({std::to_string(gpu.index),
                    gpu.memory ? fmt::format("{} of {}", format_memory(gpu.memory->used),
                                             format_memory(gpu.memory->total))
                               : "?",
                    holder                ? describe(*holder)
                    : gpu.live_id.empty() ? "?"
                                          : "-"});
  }
  std::vector<std::string> queue;
  for (const auto& [claim, holder] : claims) {
    if (claim.waiting)
      queue.push_back(
          fmt::format("{} is waiting for GPU {}", describe(holder), range_list(claim.gpus)));
  }
  return "\nWho is using them\n" + format_table(rows) + format_list(queue);
}

// `8 x H100-SXM with NVLink, 10 NICs, 2 NUMA nodes`. Many sources list no NICs, so none is not
// said.
std::string count_parts(const Topology& topology) {
  std::map<std::string, int> models;
  for (const Gpu& gpu : topology.gpus()) ++models[gpu.model];
  std::vector<std::string> pieces;
  for (const auto& [model, count] : models) {
    pieces.push_back(model.empty() ? counted(count, "GPU") : fmt::format("{} x {}", count, model));
  }
  if (pieces.empty()) pieces.emplace_back("0 GPUs");
  for (const auto& [kind, name] :
       {std::pair{LinkKind::nvlink, " with NVLink"}, std::pair{LinkKind::xgmi, " with xGMI"}}) {
    if (std::ranges::count(topology.links(), kind, &Link::kind) > 0) pieces.back() += name;
  }
  const auto nics = std::ranges::count_if(
      topology.nics(), [](const Nic& nic) { return nic.kind != NicKind::virtual_interface; });
  if (nics > 0) pieces.push_back(counted(nics, "NIC"));
  const int hosts = count_of(topology.hosts());
  const auto numa_nodes = std::ranges::count(topology.parts(), PartKind::numa, &Part::kind);
  pieces.push_back(hosts > 1 ? counted(hosts, "host") : counted(numa_nodes, "NUMA node"));
  return join(pieces, ", ");
}

std::string machine_line(const Topology& topology) {
  const std::string& description = topology.description().description;
  return printable(topology.name() + ": " +
                   (description.empty() ? count_parts(topology) : description)) +
         "\n";
}

}  // namespace

std::string format_wiring(const Topology& topology, bool all) {
  const std::optional<std::string> like_pairs = describe_like_pairs(topology);
  std::string text =
      machine_line(topology) + like_pairs.value_or("") + "\n" + format_tree(topology);
  if (topology.gpus().size() > 1 && (all || !like_pairs))
    text += "\n" + format_pair_matrix(topology);
  return text;
}

std::string to_text(const ops::Shown& shown, Spelling spelling, bool all) {
  const Topology& topology = shown.topology;
  std::string text = format_wiring(topology, all);
  if (!topology.gpus().empty()) text += "\n" + format_gpu_ids(topology, shown.ordinals);
  return text + format_gpu_use(shown) + format_notes(topology.notes(), spelling);
}

}  // namespace gputopo
