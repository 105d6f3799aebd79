#include <algorithm>
#include <cmath>
#include <utility>

#include "report/draw/panels.hpp"

namespace gputopo::draw {
namespace {

/// In units of the text's size.
constexpr double page_margin = 1.4;
constexpr double panel_gap = 2.2;
constexpr double block_gap = 3;
constexpr double narrowest_page = 36;
constexpr double widest_row = 135;
constexpr double widest_paragraph = 110;
constexpr double colour_bar_room = 6;

/// A figure of a set width takes more rows before its text falls under this many points.
constexpr double least_text = 6;

std::vector<const Heatmap*> heatmaps_of(const Figure& figure) {
  std::vector<const Heatmap*> heatmaps;
  for (const Panel& panel : figure.panels) {
    if (const auto* heatmap = std::get_if<Heatmap>(&panel)) heatmaps.push_back(heatmap);
  }
  return heatmaps;
}

double grid_height(const Heatmap& heatmap, double shrink) {
  return static_cast<double>(heatmap.rows.size()) * cell_side(heatmap, shrink);
}

/// Text grows with the grids, to stay legible when a large figure is scaled to a page.
Sizes sizes_for(const Figure& figure, std::size_t most_full_size_cells) {
  Sizes sizes;
  std::size_t cells = 0;
  for (const Heatmap* heatmap : heatmaps_of(figure)) {
    cells += heatmap->rows.size() * heatmap->columns.size();
  }
  if (cells > most_full_size_cells) {
    sizes.shrink =
        std::sqrt(static_cast<double>(most_full_size_cells) / static_cast<double>(cells));
  }
  for (const Heatmap* heatmap : heatmaps_of(figure)) {
    sizes.text = std::max(sizes.text, 0.3 * std::pow(grid_height(*heatmap, sizes.shrink), 0.61));
  }
  return sizes;
}

void add_beside(Scene& row, Scene next, double gap) {
  const double left = row.shapes.empty() ? 0 : row.bounds.right + gap - next.bounds.left;
  row.add(std::move(next), {left, 0});
}

void add_below(Scene& page, Scene next, double left, double gap) {
  if (next.shapes.empty()) return;
  const Point offset{left - next.bounds.left,
                     page.bounds.bottom + (page.shapes.empty() ? 0 : gap) - next.bounds.top};
  page.add(std::move(next), offset);
}

/// The heatmaps of one scale, in rows of even length that each end in the colour bar.
std::vector<Scene> rows_of_scale(const Figure& figure, std::size_t scale, const Sizes& sizes,
                                 std::optional<double> room) {
  const ColourMap colours(figure, scale);
  std::vector<const Heatmap*> heatmaps = heatmaps_of(figure);
  std::erase_if(heatmaps, [&](const Heatmap* heatmap) { return heatmap->scale != scale; });
  if (heatmaps.empty()) return {};
  std::vector<Scene> panels;
  double widest = 0;
  for (const Heatmap* heatmap : heatmaps) {
    panels.push_back(heatmap_scene(*heatmap, colours, sizes));
    widest = std::max(widest, panels.back().bounds.width() + panel_gap * sizes.text);
  }
  const std::size_t fitting =
      room
          ? static_cast<std::size_t>(std::max(1.0, (*room - colour_bar_room * sizes.text) / widest))
          : std::max<std::size_t>(2, std::lround(widest_row * sizes.text / widest));
  const std::size_t row_count = (panels.size() + fitting - 1) / fitting;
  const std::size_t across = (panels.size() + row_count - 1) / row_count;
  std::vector<Scene> rows;
  for (std::size_t first = 0; first < panels.size(); first += across) {
    Scene& row = rows.emplace_back();
    double height = 9 * sizes.text;
    for (std::size_t i = first; i < std::min(first + across, panels.size()); ++i) {
      add_beside(row, std::move(panels[i]), panel_gap * sizes.text);
      height = std::max(height, grid_height(*heatmaps[i], sizes.shrink));
    }
    add_beside(row, colour_bar_scene(colours, figure.scales[scale].label, height, sizes),
               sizes.text);
  }
  return rows;
}

/// Rows and charts, flowed onto a page that is as wide as the widest. Where each scale has a
/// single heatmap, the page takes two abreast, so that values stand beside their shares.
/// With `room`, it takes as many abreast as fit that width.
Scene panels_scene(const Figure& figure, const Sizes& sizes, std::optional<double> room) {
  const double gap = block_gap * sizes.text;
  std::vector<Scene> blocks;
  for (std::size_t scale = 0; scale < figure.scales.size(); ++scale) {
    for (Scene& row : rows_of_scale(figure, scale, sizes, room)) blocks.push_back(std::move(row));
  }
  for (const Panel& panel : figure.panels) {
    if (const auto* chart = std::get_if<LineChart>(&panel)) {
      blocks.push_back(chart_scene(*chart, sizes));
    } else if (const auto* hosts = std::get_if<HostPanel>(&panel)) {
      blocks.push_back(host_panel_scene(*hosts, sizes));
    }
  }
  double width = 0;
  for (const Scene& block : blocks) width = std::max(width, block.bounds.width());
  if (blocks.size() == figure.panels.size()) width = 2 * width + gap;
  width = room.value_or(width);

  Scene page;
  Scene row;
  for (Scene& block : blocks) {
    if (row.bounds.width() + gap + block.bounds.width() > width + 1) {
      add_below(page, std::exchange(row, {}), 0, gap);
    }
    add_beside(row, std::move(block), gap);
  }
  add_below(page, std::move(row), 0, gap);
  return page;
}

std::string caption_of(const Figure& figure, const Sizes& sizes) {
  const bool crowded = std::ranges::any_of(heatmaps_of(figure), [&](const Heatmap* heatmap) {
    return !has_room_for_values(cell_side(*heatmap, sizes.shrink));
  });
  if (!crowded) return figure.caption;
  return figure.caption + "\nThe cells are too small for their values, which SVG and PDF show.";
}

/// All that is on the page, with its margins.
Scene content_scene(const Figure& figure, const Sizes& sizes, std::optional<double> room) {
  Scene panels = panels_scene(figure, sizes, room);
  const double width = std::max(panels.bounds.width(), narrowest_page * sizes.text);
  const double panels_left = (width - panels.bounds.width()) / 2;

  Scene content;
  content.add_paragraphs(Text{{width / 2, 0}, figure.title, 1.45 * sizes.text, Anchor::middle},
                         width);
  add_below(content, std::move(panels), panels_left, 1.3 * sizes.text);
  add_below(content, cell_key_scene(figure, width, sizes), 0, sizes.text);
  Scene caption;
  caption.add_paragraphs(
      Text{{}, caption_of(figure, sizes), 0.85 * sizes.text, Anchor::start, soft_ink},
      std::min(width, widest_paragraph * sizes.text));
  add_below(content, std::move(caption), 0, sizes.text);

  const double margin = page_margin * sizes.text;
  const Bounds whole{0, 0, std::ceil(width + 2 * margin),
                     std::ceil(content.bounds.bottom + 2 * margin)};
  Scene framed;
  framed.add(std::move(content), {margin, margin});
  framed.bounds = whole;
  return framed;
}

/// In the middle of a white page.
Scene on_paper(Scene content, double width, double height) {
  const Point offset{(width - content.bounds.right) / 2, (height - content.bounds.bottom) / 2};
  Scene page;
  page.add(Box{{}, width, height, paper});
  page.add(std::move(content), offset);
  page.bounds = {0, 0, width, height};
  return page;
}

/// Of rows from one panel wide to many, those that can be drawn largest on such a page.
Scene best_fit(const Figure& figure, const Sizes& sizes, double width, double height) {
  Scene best;
  double best_factor = 0;
  for (const double room : {40, 80, 120, 160, 240}) {
    Scene content = content_scene(figure, sizes, room * sizes.text);
    const double factor = std::min(width / content.bounds.right, height / content.bounds.bottom);
    if (factor <= best_factor) continue;
    best = std::move(content);
    best_factor = factor;
  }
  best.scale(best_factor);
  return best;
}

}  // namespace

Scene lay_out(const Figure& figure, std::size_t most_full_size_cells) {
  const Sizes sizes = sizes_for(figure, most_full_size_cells);
  const double width = figure.size.value_or(FigureSize{}).width * points_per_inch;
  if (figure.size && figure.size->height) {
    const double height = *figure.size->height * points_per_inch;
    return on_paper(best_fit(figure, sizes, width, height), width, height);
  }
  Scene content = content_scene(
      figure, sizes, figure.size ? std::optional(width * sizes.text / least_text) : std::nullopt);
  if (figure.size) content.scale(width / content.bounds.right);
  const Bounds whole = content.bounds;
  return on_paper(std::move(content), figure.size ? width : whole.right, std::ceil(whole.bottom));
}

}  // namespace gputopo::draw
