// The tables of `topo -p2p`. They look alike whatever capability was asked about.

#include <fmt/format.h>

#include <array>
#include <set>

#include "formats/nvidia_smi/sections.hpp"
#include "gputopo/error.hpp"
#include "util/text.hpp"

namespace gputopo::nvidia_smi {
namespace {

constexpr std::array<std::string_view, 8> statuses{"X", "OK", "CNS", "GNS", "TNS", "NS", "DR", "U"};

struct PeerRow {
  int line = 0;
  int gpu = 0;
  std::vector<std::string_view> cells;
};

std::optional<PeerRow> peer_row_of(const std::vector<std::string_view>& words, int line) {
  const auto first = std::ranges::find_if(words, [](auto word) { return has(statuses, word); });
  if (first == words.begin() || words.end() - first < 2) return std::nullopt;
  const auto gpu = gpu_of_label(first[-1]);
  const bool all = std::all_of(first, words.end(), [](auto word) { return has(statuses, word); });
  if (!gpu || !all) return std::nullopt;
  return PeerRow{line, *gpu, {first, words.end()}};
}

// A pair without NVLink (`n`), atomics (`a`) or a PCIe path (`p`) may still have peer access.
bool asks_about_access(const std::vector<std::string_view>& words, bool before) {
  const auto flag = std::ranges::find_if(
      words, [](auto word) { return word == "-p2p" || word == "--p2pstatus"; });
  if (flag == words.end()) return before;
  return flag + 1 == words.end() || !has(std::array{"n", "a", "p"}, flag[1]);
}

// Each row's X tells which column is its own.
std::vector<int> peer_columns(const std::vector<PeerRow>& rows) {
  const auto refuse = [](int line, const std::string& fault) {
    throw InputError(fmt::format("line {}: {}; paste the whole output of 'nvidia-smi topo -p2p r'",
                                 line, fault));
  };
  std::vector<int> columns(rows.front().cells.size(), -1);
  for (const PeerRow& row : rows) {
    if (row.cells.size() != columns.size() || std::ranges::count(row.cells, "X") != 1) {
      refuse(row.line, fmt::format("row GPU{} does not fit the table of peer access", row.gpu));
    }
    columns[std::ranges::find(row.cells, "X") - row.cells.begin()] = row.gpu;
  }
  if (const auto gap = std::ranges::find(columns, -1); gap != columns.end()) {
    refuse(rows.front().line,
           fmt::format("the table of peer access lacks row GPU{}", gap - columns.begin()));
  }
  return columns;
}

}  // namespace

PeerTables read_peer_tables(const Lines& lines) {
  std::vector<PeerRow> rows;
  bool about_access = true;
  for (const PastedLine& line : lines) {
    const auto words = table_words(line.text);
    about_access = asks_about_access(words, about_access);
    if (auto row = peer_row_of(words, line.number)) {
      if (!about_access)
        std::ranges::replace_if(
            row->cells, [](auto cell) { return cell != "X"; }, "U");
      rows.push_back(std::move(*row));
    }
  }
  if (rows.empty()) return {};
  PeerTables tables{peer_columns(rows)};
  std::set<std::pair<int, int>> working;
  for (const PeerRow& row : rows) {
    for (std::size_t column = 0; column < row.cells.size(); ++column) {
      const std::pair pair{row.gpu, tables.gpus[column]};
      if (row.cells[column] == "OK") {
        working.insert(pair);
      } else if (row.cells[column] != "X" && row.cells[column] != "U") {
        tables.off.emplace(pair, row.cells[column]);
      }
    }
  }
  for (const auto& pair : working) tables.off.erase(pair);
  return tables;
}

}  // namespace gputopo::nvidia_smi
