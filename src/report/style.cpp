#include "report/style.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/collections.hpp"
#include "base/text.hpp"
#include "gputopo/error.hpp"

namespace gputopo {
namespace {

// In inches. The longest makes 15,000 pixels of a PNG.
constexpr double shortest_side = 1;
constexpr double longest_side = 50;
// Beyond these, an axis has no ticks that can be told apart.
constexpr double largest_end = 1e12;
constexpr double narrowest_range = 1e-6;

std::string& title_of(Panel& panel) {
  if (auto* heatmap = std::get_if<Heatmap>(&panel)) return heatmap->title;
  if (auto* chart = std::get_if<LineChart>(&panel)) return chart->title;
  return std::get<HostPanel>(panel).map.title;
}

void set_panel_titles(Figure& figure, const std::vector<std::string>& titles) {
  if (titles.size() > figure.panels.size()) {
    throw InputError(fmt::format("there are {} panel titles for {}; give at most one each",
                                 titles.size(), counted(count_of(figure.panels), "panel")));
  }
  // A page holds the heatmaps scale by scale, and then the rest.
  std::ranges::stable_sort(figure.panels, {}, [&](const Panel& panel) {
    const auto* heatmap = std::get_if<Heatmap>(&panel);
    return heatmap ? heatmap->scale : figure.scales.size();
  });
  for (std::size_t i = 0; i < titles.size(); ++i) title_of(figure.panels[i]) = titles[i];
}

void check_range(ValueRange range) {
  const double size = std::max({std::abs(range.low), std::abs(range.high), narrowest_range});
  if (range.high - range.low >= narrowest_range * size && size <= largest_end) return;
  throw InputError(fmt::format(
      "the range is {:g} to {:g}; give a low end, and then a clearly higher one, within {:g} of 0",
      range.low, range.high, largest_end));
}

void check_side(double inches) {
  if (inches >= shortest_side && inches <= longest_side) return;
  throw InputError(fmt::format("the size has a side of {:g} inches; give {} to {} inches", inches,
                               shortest_side, longest_side));
}

}  // namespace

std::string_view name_of(Palette palette) {
  return std::array{"viridis", "cividis", "magma", "plasma", "blues", "greys"}.at(
      static_cast<int>(palette));
}

std::string_view name_of(ValueScale scale) {
  return scale == ValueScale::linear ? "linear" : "log";
}

void check_style(const FigureStyle& style) {
  if (style.range) check_range(*style.range);
  if (!style.size) return;
  check_side(style.size->width);
  if (style.size->height) check_side(*style.size->height);
}

void apply_style(Figure& figure, const FigureStyle& style) {
  figure.colours = style.colours;
  figure.size = style.size;
  if (style.bare) figure.title = figure.caption = "";
  if (!style.panel_titles.empty()) set_panel_titles(figure, style.panel_titles);
}

bool is_logarithmic(const FigureStyle& style, const std::optional<ValueRange>& range,
                    bool usually) {
  const bool can_be = !range || range->low > 0;
  if (!style.scale) return usually && can_be;
  if (*style.scale == ValueScale::linear) return false;
  if (!can_be) throw InputError("a logarithmic scale cannot reach 0; start the range above it");
  return true;
}

}  // namespace gputopo
