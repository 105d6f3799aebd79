#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/collections.hpp"
#include "base/sizes.hpp"
#include "base/text.hpp"
#include "render/table.hpp"
#include "report/hosts/host_report.hpp"
#include "report/outputs.hpp"

namespace gputopo {
namespace {

constexpr int widest_grid = 120;
constexpr int prose_width = 100;
constexpr int shade_steps = 10;

std::string wrapped_prose(std::string_view paragraph) {
  const std::string safe = printable(paragraph);
  std::string text;
  int used = 0;
  for (const std::string_view word : split_words(safe)) {
    if (used > 0 && used + 1 + letters_in(word) > prose_width) used = 0;
    if (!text.empty()) text += used == 0 ? '\n' : ' ';
    text += word;
    used += letters_in(word) + 1;
  }
  return text + "\n";
}

class TerminalHeatmap {
 public:
  TerminalHeatmap(const Figure& figure, const Heatmap& heatmap, bool coloured)
      : heatmap_(heatmap),
        colours_(figure, heatmap.scale),
        label_(figure.scales[heatmap.scale].label),
        coloured_(coloured),
        margin_(widest_of(heatmap.rows)) {}

  std::string text() const {
    int width = widest_of(heatmap_.columns);
    for (const auto& row : heatmap_.cells) {
      for (const HeatCell& cell : row) width = std::max(width, letters_in(full_text(cell)));
    }
    const bool fits = margin_ + (width + 1) * count_of(heatmap_.columns) <= widest_grid ||
                      heatmap_.columns.size() <= 16;
    return printable(fmt::format("{}: {}", heatmap_.title, label_)) + "\n" +
           printable(
               fmt::format("Rows: {}. Columns: {}.", heatmap_.row_axis, heatmap_.column_axis)) +
           "\n" + (fits ? full_grid(width + 1) : compact_grid() + legend() + extremes());
  }

 private:
  static std::string full_text(const HeatCell& cell) {
    if (cell.text.empty()) return "-";
    return std::string(cell.blamed.empty() ? "" : "!") +
           (cell.mark == CellMark::flagged ? "*" : "") + (contains(cell.text, "~") ? "~" : "") +
           cell.text.substr(0, cell.text.find('\n'));
  }

  std::string painted(const std::string& text, Colour back) const {
    return coloured_ ? on_colour(text, back) : text;
  }

  template <typename Letters>
  std::string grid_rows(Letters letters) const {
    std::string text;
    for (std::size_t row = 0; row < heatmap_.rows.size(); ++row) {
      text += padded_left(printable(heatmap_.rows[row]), margin_) + " ";
      for (const HeatCell& cell : heatmap_.cells[row]) {
        text += cell.value ? painted(letters(cell), colours_.colour(*cell.value)) : letters(cell);
      }
      text += '\n';
    }
    return text;
  }

  std::string full_grid(int width) const {
    std::string text(margin_ + 1, ' ');
    for (const std::string& name : heatmap_.columns) text += padded_left(printable(name), width);
    return text + "\n" +
           grid_rows([&](const HeatCell& cell) { return padded_left(full_text(cell), width); });
  }

  // One letter a cell, under the name of every eighth column.
  std::string compact_grid() const {
    std::string header;
    for (int column = 0; column < count_of(heatmap_.columns); column += 8) {
      if (column > 0 && letters_in(header) >= column) continue;
      header += std::string(column - letters_in(header), ' ') + printable(heatmap_.columns[column]);
    }
    return std::string(margin_ + 1, ' ') + header + "\n" + grid_rows([&](const HeatCell& cell) {
             if (!cell.value) return std::string(cell.mark == CellMark::failed ? "X" : ".");
             if (!cell.blamed.empty()) return std::string("!");
             const int step = static_cast<int>(colours_.position(*cell.value) * shade_steps);
             return std::to_string(std::min(step, shade_steps - 1));
           });
  }

  std::string legend() const {
    std::string text = "From:";
    for (int step = 0; step < shade_steps; ++step) {
      const double at = static_cast<double>(step) / shade_steps;
      const double value = colours_.is_logarithmic()
                               ? colours_.low() * std::pow(colours_.high() / colours_.low(), at)
                               : colours_.low() + (colours_.high() - colours_.low()) * at;
      text += fmt::format(" {}={}", painted(std::to_string(step), colours_.at_position(at)),
                          cell_figure(value));
    }
    return text + "\nA dot has no value, and X failed.\n";
  }

  // A digit hides small differences, so the ends of the range are named.
  std::string extremes() const {
    std::vector<std::pair<double, std::string>> pairs;
    for (std::size_t row = 0; row < heatmap_.rows.size(); ++row) {
      for (std::size_t column = 0; column < heatmap_.columns.size(); ++column) {
        const HeatCell& cell = heatmap_.cells[row][column];
        if (!cell.value) continue;
        pairs.emplace_back(*cell.value, fmt::format("{} ({} to {})", full_text(cell),
                                                    heatmap_.rows[row], heatmap_.columns[column]));
      }
    }
    if (pairs.empty()) return "";
    std::ranges::stable_sort(pairs, {}, [](const auto& pair) { return pair.first; });
    std::vector<std::string> lowest;
    for (std::size_t i = 0; i < 3 && i < pairs.size(); ++i) lowest.push_back(pairs[i].second);
    return wrapped_prose("Lowest: " + join(lowest, ", ") + ".") +
           wrapped_prose(fmt::format("Median: {}. Highest: {}.", pairs[pairs.size() / 2].second,
                                     pairs.back().second));
  }

  const Heatmap& heatmap_;
  ColourMap colours_;
  std::string label_;
  bool coloured_;
  int margin_;
};

std::vector<TableRow> with_rows_as_columns(const std::vector<TableRow>& table) {
  std::vector<TableRow> turned(table.front().size());
  for (const TableRow& row : table) {
    for (std::size_t column = 0; column < row.size(); ++column)
      turned[column].push_back(row[column]);
  }
  return turned;
}

std::string chart_table(const LineChart& chart) {
  std::vector<TableRow> table{{"Size"}};
  std::map<double, TableRow> by_size;
  for (std::size_t line = 0; line < chart.lines.size(); ++line) {
    table[0].push_back(chart.lines[line].name);
    for (const ChartPoint& point : chart.lines[line].points) {
      TableRow& row = by_size.try_emplace(point.bytes, chart.lines.size() + 1, "-").first->second;
      row[0] = format_size(static_cast<std::uint64_t>(point.bytes));
      row[line + 1] = cell_figure(point.value);
    }
  }
  for (auto& [bytes, row] : by_size) table.push_back(std::move(row));
  std::string text = format_table(table);
  const std::size_t width = text.find('\n');
  if (width > widest_grid) {
    if (std::string turned = format_table(with_rows_as_columns(table)); turned.find('\n') < width)
      text = std::move(turned);
  }
  return printable(chart.title + ": " + chart.value_axis) + "\n" + text;
}

}  // namespace

std::string padded_left(const std::string& text, int width) {
  return std::string(std::max(0, width - letters_in(text)), ' ') + text;
}

int widest_of(const std::vector<std::string>& texts) {
  int width = 0;
  for (const std::string& text : texts) width = std::max(width, letters_in(printable(text)));
  return width;
}

std::string on_colour(const std::string& text, Colour back) {
  const Colour front = text_colour_on(back);
  return fmt::format("\x1b[48;2;{};{};{};38;2;{};{};{}m{}\x1b[0m", back.red, back.green, back.blue,
                     front.red, front.green, front.blue, text);
}

std::string figure_text(const Figure& figure, bool coloured) {
  std::string text = figure.title.empty() ? "" : printable(figure.title) + "\n\n";
  for (const Panel& panel : figure.panels) {
    if (const auto* heatmap = std::get_if<Heatmap>(&panel)) {
      text += TerminalHeatmap(figure, *heatmap, coloured).text();
    } else if (const auto* chart = std::get_if<LineChart>(&panel)) {
      text += chart_table(*chart);
    } else {
      text += host_panel_text(std::get<HostPanel>(panel), coloured);
    }
    text += '\n';
  }
  if (const std::string key = slow_key(figure); !key.empty())
    text += wrapped_prose("! " + key + ".");
  for (const std::string_view line : split(figure.caption, '\n')) text += wrapped_prose(line);
  return text;
}

}  // namespace gputopo
