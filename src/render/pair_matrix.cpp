#include <fmt/format.h>

#include <map>
#include <utility>

#include "base/collections.hpp"
#include "base/text.hpp"
#include "render/table.hpp"
#include "render/topology_text.hpp"

namespace gputopo {
namespace {

constexpr int most_rows = 16;
constexpr int most_rows_on_one_line = 8;

struct PairCell {
  std::string path;
  std::string peak;
  std::string_view legend;
  std::string in_words;  // What ends the sentence "Every pair of GPUs is joined".

  auto operator<=>(const PairCell&) const = default;
};

PairCell cell_for(const Topology& topology, const Gpu& from, const Gpu& to) {
  const Route route = topology.route(from, to);
  const std::string peak = route.peak ? format_rate(*route.peak) : "?";
  const int count = topology.link_count(from, to).value_or(0);
  const std::string links = std::to_string(count), name(name_of(route.kind));
  switch (route.kind) {
    case PathKind::self: return {"-", "", "", ""};
    case PathKind::partition:
      return {"same", peak, "same: partitions of one device", "inside one device"};
    case PathKind::direct:
      if (topology.links()[route.steps[0].link].kind == LinkKind::given) {
        return {"given", peak, "given: the source's figure for the pair; its wires are unknown",
                "by wires that the source does not show"};
      }
      if (topology.links()[route.steps[0].link].kind == LinkKind::xgmi) {
        return {"XG" + links, peak, "XG#: so many xGMI links", "by " + counted(count, "xGMI link")};
      }
      return {"NV" + links, peak, "NV#: so many NVLinks", "by " + counted(count, "NVLink")};
    case PathKind::switched:
      return {"SW" + links, peak, "SW#: so many links to a switch, shared by all peers",
              "by " + counted(count, "shared link") + " to a switch"};
    case PathKind::relay:
      return {name, peak, "relay: NVLink through one other GPU, if software forwards it",
              "through one other GPU, if software forwards the data"};
    case PathKind::multi_hop:
      return {"hops", peak, "hops: xGMI through other GPUs", "by xGMI through other GPUs"};
    case PathKind::pix:
      return {name, peak, "PIX: one PCIe switch", "through one PCIe switch (PIX)"};
    case PathKind::pxb:
      return {name, peak, "PXB: several PCIe switches", "through several PCIe switches (PXB)"};
    case PathKind::phb: return {name, peak, "PHB: through a CPU", "through a CPU (PHB)"};
    case PathKind::sys: return {name, peak, "SYS: between NUMA nodes", "across NUMA nodes (SYS)"};
    case PathKind::network: break;
  }
  return {"net", peak, "net: only the network joins them", "by the network alone"};
}

// The distinct cells, and which of them each pair has.
struct Cells {
  explicit Cells(const Topology& topology) : of_pair(count_of(topology.gpus())) {
    std::map<PairCell, int> ids;
    const auto gpus = topology.gpus();
    for (int a = 0; a < of_pair.size(); ++a) {
      for (int b = a; b < of_pair.size(); ++b) {
        const auto [entry, is_new] =
            ids.try_emplace(cell_for(topology, gpus[a], gpus[b]), count_of(ids));
        if (is_new) distinct.push_back(entry->first);
        of_pair(a, b) = of_pair(b, a) = entry->second;
      }
    }
  }

  bool alike(int a, int b) const {
    for (int other = 0; other < of_pair.size(); ++other) {
      if (other != a && other != b && of_pair(a, other) != of_pair(b, other)) return false;
    }
    return true;
  }

  std::vector<PairCell> distinct;
  Square<int> of_pair;
};

std::vector<std::vector<int>> rows_of(const Cells& cells) {
  std::vector<std::vector<int>> rows;
  const bool merge = cells.of_pair.size() > most_rows;
  for (int gpu = 0; gpu < cells.of_pair.size(); ++gpu) {
    const auto row = std::ranges::find_if(
        rows, [&](const auto& members) { return merge && cells.alike(members.front(), gpu); });
    (row == rows.end() ? rows.emplace_back() : *row).push_back(gpu);
  }
  return rows;
}

std::string grid(const Topology& topology, const Cells& cells,
                 const std::vector<std::vector<int>>& rows) {
  TableRow header{"GPU"};
  for (const auto& row : rows) {
    std::vector<int> indices;
    for (const int position : row) indices.push_back(topology.gpus()[position].index);
    header.push_back(range_list(indices));
  }
  const bool one_line = count_of(rows) <= most_rows_on_one_line;
  std::vector<TableRow> table{header};
  for (std::size_t i = 0; i < rows.size(); ++i) {
    TableRow paths{header[i + 1]};
    TableRow peaks{""};
    for (const auto& column : rows) {
      const PairCell& cell = cells.distinct[cells.of_pair(rows[i].front(), column.back())];
      paths.push_back(one_line ? cell.path + " " + cell.peak : cell.path);
      peaks.push_back(cell.peak);
    }
    table.push_back(paths);
    if (!one_line) table.push_back(peaks);
  }
  return format_table(table, one_line ? 2 : 1);
}

// Too many rows for a grid: each GPU's peers, by path.
std::string peer_lists(const Topology& topology, const Cells& cells) {
  std::vector<TableRow> table{{"GPU", "Path", "Peak", "Peers"}};
  for (int gpu = 0; gpu < cells.of_pair.size(); ++gpu) {
    std::map<int, std::vector<int>> peers;
    for (int other = 0; other < cells.of_pair.size(); ++other) {
      if (other != gpu) peers[cells.of_pair(gpu, other)].push_back(topology.gpus()[other].index);
    }
    std::string label = std::to_string(topology.gpus()[gpu].index);
    for (const auto& [id, indices] : peers) {
      table.push_back({std::exchange(label, ""), cells.distinct[id].path, cells.distinct[id].peak,
                       range_list(indices)});
    }
  }
  return format_table(table);
}

}  // namespace

std::optional<std::string> describe_like_pairs(const Topology& topology) {
  const auto gpus = topology.gpus();
  // Where the source is silent on links, a sentence would state a guess as a fact.
  if (std::ranges::any_of(gpus, &Gpu::fabric_unknown)) return std::nullopt;
  const Cells cells(topology);
  if (cells.distinct.size() != 2) return std::nullopt;  // One of them is the diagonal's.
  const std::optional<Rate> peak = topology.route(gpus[0], gpus[1]).peak;
  std::string text =
      fmt::format("{} joined {}", gpus.size() == 2 ? "The two GPUs are" : "Every pair of GPUs is",
                  cells.distinct.back().in_words);
  if (peak) {
    text += fmt::format(", with {} peak of {} GB/s one way",
                        peak->origin == Origin::assumed ? "an assumed" : "a", format_rate(*peak));
  }
  return text + ".\n";
}

std::string format_pair_matrix(const Topology& topology) {
  const Cells cells(topology);
  const auto rows = rows_of(cells);
  std::string text = "Path and peak of each pair, in GB/s one way\n";
  text += count_of(rows) <= most_rows ? grid(topology, cells, rows) : peer_lists(topology, cells);
  std::vector<std::string_view> legends;
  for (const PairCell& cell : cells.distinct) {
    if (!cell.legend.empty()) legends.push_back(cell.legend);
    if (cell.peak.starts_with('~')) legends.emplace_back("~: assumed");
  }
  for (const auto legend : sorted_unique(legends)) text += fmt::format("  {}\n", legend);
  return text;
}

}  // namespace gputopo
