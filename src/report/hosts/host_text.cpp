#include <fmt/format.h>

#include "base/collections.hpp"
#include "base/text.hpp"
#include "render/table.hpp"
#include "report/hosts/host_report.hpp"
#include "report/outputs.hpp"

namespace gputopo {
namespace {

constexpr int widest_map_of_figures = 104;

bool broke_off(const HostCell& cell) { return cell.shown.mark == CellMark::failed; }

std::string cell_letter(const HostCell& cell) {
  if (cell.slow) return broke_off(cell) ? "#" : "S";
  return broke_off(cell) ? "X" : cell.shown.value ? "o" : "?";
}

std::string cell_words(const HostCell& cell) {
  std::string text = cell.shown.text;
  std::ranges::replace(text, '\n', ' ');
  return cell.slow ? cell_letter(cell) + " " + text : text;
}

struct TextGrid {
  std::vector<std::vector<std::string>> cells;
  int width = 0;  // of a cell
  bool has_figures = false;
};

TextGrid text_grid(const HostMap& map, bool coloured) {
  TextGrid grid;
  for (const HostCell& cell : map.cells)
    grid.width = std::max(grid.width, letters_in(cell_words(cell)) + 2);
  grid.has_figures = map.named_cells || grid.width * map.columns <= widest_map_of_figures;
  if (!grid.has_figures) grid.width = 2 * map.columns <= widest_map_of_figures ? 2 : 1;
  const std::string empty = padded_left(map.of_pairs ? "." : "", grid.width);
  grid.cells.assign(map.rows.size(), std::vector(map.columns, empty));
  for (const HostCell& cell : map.cells) {
    std::string& text = grid.cells[cell.row][cell.column];
    text = padded_left(grid.has_figures ? cell_words(cell) : cell_letter(cell), grid.width);
    if (coloured && cell.shown.value)
      text = on_colour(text, run_colour(*cell.shown.value, cell.slow));
  }
  return grid;
}

std::vector<std::string> names_by_row(const std::vector<RowGroup>& groups, std::size_t rows,
                                      bool at_every_row) {
  std::vector<std::string> names(rows);
  for (const RowGroup& group : groups) {
    for (const int row : group.rows) {
      names[row] += (names[row].empty() ? "" : ", ") + printable(group.name);
      if (!at_every_row) break;
    }
  }
  return names;
}

// Host names are too long to head columns, so rows and columns share numbers.
std::string column_numbers(const HostMap& map, const TextGrid& grid) {
  const int stride = grid.has_figures ? 1 : 5;
  std::string text;
  for (int number = stride; number <= map.columns; number += stride)
    text += padded_left(std::to_string(number), stride * grid.width);
  return text;
}

std::string map_text(const HostMap& map, bool coloured) {
  const TextGrid grid = text_grid(map, coloured);
  const auto domains = names_by_row(map.domains, map.rows.size(), false);
  const auto blamed = names_by_row(map.blamed, map.rows.size(), true);
  std::vector<std::string> labels;
  for (std::size_t row = 0; row < map.rows.size(); ++row) {
    std::string label = padded_left(domains[row], widest_of(domains));
    if (!map.named_cells) label += padded_left(printable(map.rows[row]), widest_of(map.rows) + 1);
    labels.push_back(map.of_pairs ? fmt::format("{} {:2} ", label, row + 1) : label + " ");
  }
  std::string text = printable(map.title) + "\n";
  if (map.of_pairs) text += padded_left("", widest_of(labels)) + column_numbers(map, grid) + "\n";
  for (std::size_t row = 0; row < map.rows.size(); ++row) {
    text += labels[row] + join(grid.cells[row], "");
    if (!blamed[row].empty()) text += "  < " + blamed[row];
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  text += grid.has_figures ? "S slow" : "o healthy, S slow, X unfinished";
  return text + ", # slow and unfinished, ? unjudged, . not tested, < blamed\n";
}

std::string spreads_table(const std::vector<Spread>& spreads) {
  std::vector<TableRow> table{{"Test", "Unit", "Runs", "Slow", "Lowest", "Usual", "Highest"}};
  for (const Spread& spread : spreads) {
    std::vector<std::string> usual;
    for (const double value : spread.usual) add_once(usual, cell_figure(value));
    table.push_back({spread.title, spread.unit, std::to_string(spread.values.size()),
                     std::to_string(spread.slow.size()), cell_figure(spread.values.front()),
                     usual.empty() ? "-" : join(usual, ", "), cell_figure(spread.values.back())});
  }
  return format_table(table);
}

}  // namespace

std::string host_panel_text(const HostPanel& panel, bool coloured) {
  std::string text = map_text(panel.map, coloured);
  if (!panel.spreads.empty()) text += "\n" + spreads_table(panel.spreads);
  for (const TextList& list : panel.lists)
    text += "\n" + list.heading + "\n" + format_list(list.lines);
  return text;
}

}  // namespace gputopo
