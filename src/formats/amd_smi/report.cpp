#include "formats/amd_smi/report.hpp"

#include <fmt/format.h>

#include <array>

#include "gputopo/error.hpp"
#include "util/text.hpp"

namespace gputopo::amd_smi {

std::string join_words(std::string_view line) {
  const auto words = split_words(line);
  return join({words.begin(), words.end()}, " ");
}

std::string_view name_of(Column column) {
  return std::array{"access", "weight", "hops", "link type", "bandwidth"}.at(
      static_cast<int>(column));
}

std::optional<Cell> parse_cell(Column column, std::string_view word) {
  const std::string text = lower(word);
  if (text == "n/a" || text == "xxxx" || text == "unknown") return Cell{};
  if (column == Column::link_type) {
    if (text != "xgmi" && text != "pcie") return std::nullopt;
    return Cell{text == "xgmi" ? 1 : 0};
  }
  if (column == Column::access) {
    if (text == "enabled" || text == "true") return Cell{1};
    return text == "disabled" || text == "false" ? std::optional(Cell{0}) : std::nullopt;
  }
  const auto ends = split(text, '-');
  const auto least = parse_int(ends.front());
  const auto most = parse_int(ends.back());
  if (ends.size() != (column == Column::bandwidth ? 2U : 1U) || !least || !most || *least > *most) {
    return std::nullopt;
  }
  return Cell{most, *least};
}

Cell Report::at(Column column, int from, int to) const {
  const auto table = tables.find(column);
  return table == tables.end() ? Cell{} : table->second(from, to);
}

void Report::add_table(Column column, const Square<std::string>& words,
                       const std::vector<std::string>& places) {
  Square<Cell> cells(words.size());
  for (int from = 0; from < words.size(); ++from) {
    for (int to = 0; to < words.size(); ++to) {
      if (from == to) continue;
      const auto fail = [&](const std::string& problem) {
        throw InputError(fmt::format("{}: the {} to {} is {}, {}", places[from], name_of(column),
                                     gpus[to].label, in_quotes(words(from, to)), problem));
      };
      const std::string mend = fmt::format("give the unchanged output of '{}'", command);
      const auto cell = parse_cell(column, words(from, to));
      if (!cell) fail("which the tool does not print; " + mend);
      cells(from, to) = cell.value_or(Cell{});
      // Access can be granted one way only.
      if (to < from && column != Column::access && cells(to, from) != cell) {
        fail(fmt::format("but row {} has {} back; {}", gpus[to].label, in_quotes(words(to, from)),
                         mend));
      }
      if (tables.contains(column) && at(column, from, to) != cell) {
        fail("unlike in an earlier table; give one machine's output");
      }
    }
  }
  tables[column] = std::move(cells);
}

}  // namespace gputopo::amd_smi
