#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/collections.hpp"
#include "base/text.hpp"
#include "report/draw/font.hpp"
#include "report/draw/panels.hpp"

namespace gputopo::draw {
namespace {

constexpr double map_side = 300;
constexpr double largest_host_cell = 30;
constexpr double named_cell_height = 22;
constexpr double host_name_size = 6;
constexpr double longest_name = 13;  ///< In units of its size.
constexpr double longest_label = 64;
constexpr double callout_size = 7;

constexpr Colour map_frame{150, 150, 150};
constexpr Colour blamed_band{254, 240, 220};
constexpr Colour blamed_ink{143, 59, 0};

struct MapGrid {
  double cell_width = 0;
  double cell_height = 0;
  double width = 0;
  double height = 0;

  double top_of(int row) const { return row * cell_height; }
  double middle_of(const RowGroup& group) const {
    return (top_of(group.rows.front()) + top_of(group.rows.back() + 1)) / 2;
  }
};

double whole_pixels(double length) { return std::floor(length / pixel) * pixel; }

MapGrid grid_of(const HostMap& map) {
  const int rows = count_of(map.rows);
  MapGrid grid;
  if (map.named_cells) {
    double widest = 5 * host_name_size;
    for (const HostCell& cell : map.cells)
      widest = std::max(widest, text_width(split(cell.shown.text, '\n')[0], host_name_size));
    grid.cell_width = whole_pixels(std::min(widest, longest_name * host_name_size) + 8);
    grid.cell_height = whole_pixels(std::min(named_cell_height, map_side / rows));
  } else {
    grid.cell_width = grid.cell_height =
        whole_pixels(std::min(largest_host_cell, map_side / std::max(rows, map.columns)));
  }
  grid.width = map.columns * grid.cell_width;
  grid.height = rows * grid.cell_height;
  return grid;
}

Path outline_of(const Box& box, Colour colour, double width) {
  const auto [left, top] = box.corner;
  const double right = left + box.width, bottom = top + box.height;
  return {{{left, top}, {right, top}, {right, bottom}, {left, bottom}, {left, top}}, colour, width};
}

Colour fill_of(const HostCell& cell) {
  if (cell.slow || cell.shown.value) return run_colour(cell.shown.value.value_or(0), cell.slow);
  return cell.shown.mark == CellMark::failed ? failed_fill : missing_fill;
}

void add_named_cell(Scene& scene, const Box& box, const HeatCell& shown) {
  const std::vector<std::string_view> lines = split(shown.text, '\n');
  const double size = std::min(host_name_size, 0.36 * box.height);
  double middle = box.corner.y + box.height / 2 - 0.6 * size;
  for (const std::string_view line : lines) {
    scene.add_line(Text{{box.corner.x + box.width / 2, baseline_for(middle, size)},
                        std::string(line),
                        size,
                        Anchor::middle,
                        text_colour_on(box.fill)},
                   box.width - 4);
    middle += 1.2 * size;
  }
  if (shown.mark != CellMark::failed) return;
  const Box inside{{box.corner.x + 1, box.corner.y + 1}, box.width - 2, box.height - 2};
  scene.add(outline_of(inside, ink, 2));
}

void add_host_cell(Scene& scene, const HostCell& cell, const HostMap& map, const MapGrid& grid) {
  const double gap = grid.cell_height > 12 ? 2 * pixel : pixel;
  const Box box{{cell.column * grid.cell_width, grid.top_of(cell.row)},
                grid.cell_width - gap,
                grid.cell_height - gap,
                fill_of(cell),
                &cell.shown};
  scene.add(box);
  if (map.named_cells) return add_named_cell(scene, box, cell.shown);
  const bool failed = cell.shown.mark == CellMark::failed;
  const bool has_text = has_room_for_values(grid.cell_width);
  if (failed) add_strokes(scene, box, true, has_text);
  if (has_text) add_cell_text(scene, box, cell.shown.text, failed);
}

std::vector<int> rows_with_blame(const HostMap& map) {
  std::vector<int> rows;
  for (const RowGroup& part : map.blamed) append(rows, part.rows);
  return sorted_unique(std::move(rows));
}

/// Bands lead the eye from a name to cells that may be far apart. Too many would only tint the map.
bool has_bands(const HostMap& map) {
  return map.of_pairs && 3 * rows_with_blame(map).size() <= map.rows.size();
}

void add_blamed_bands(Scene& scene, const HostMap& map, const MapGrid& grid) {
  const bool banded = has_bands(map);
  for (const int row : rows_with_blame(map)) {
    const double top = grid.top_of(row);
    scene.add(Box{{grid.width + 1.5, top}, 3, grid.cell_height, blamed_ink});
    if (!banded) continue;
    scene.add(Box{{0, top}, grid.width, grid.cell_height, blamed_band});
    scene.add(Box{{top, 0}, grid.cell_width, grid.height, blamed_band});
  }
}

/// Each name is as near to its rows as those above and below it allow.
void add_callouts(Scene& scene, const HostMap& map, const MapGrid& grid) {
  const double step = 1.2 * callout_size;
  const double height = std::max(grid.height, map_side / 2);
  const int count = std::min(count_of(map.blamed), static_cast<int>(height / step));
  double y = -step / 2;
  for (int position = 0; position < count; ++position) {
    const RowGroup& part = map.blamed[position];
    const double row_y = grid.top_of(part.rows[part.rows.size() / 2]) + grid.cell_height / 2;
    y = std::min(std::max(row_y, y + step), height - (count - position - 0.5) * step);
    scene.add(Path{{{grid.width + 4.5, row_y}, {grid.width + 13, y}}, blamed_ink, 0.5});
    scene.add_line(Text{{grid.width + 15, baseline_for(y, callout_size)},
                        part.name,
                        callout_size,
                        Anchor::start,
                        blamed_ink},
                   20 * callout_size);
  }
  if (count == count_of(map.blamed)) return;
  scene.add(Text{{grid.width + 15, baseline_for(y + step, callout_size)},
                 fmt::format("and {} more", count_of(map.blamed) - count),
                 callout_size,
                 Anchor::start,
                 blamed_ink});
}

double label_size(double room) { return std::clamp(0.85 * room, 3.8, 7.5); }

void add_host_labels(Scene& scene, const HostMap& map, const MapGrid& grid) {
  const int stride = static_cast<int>(std::ceil(1.1 * label_size(0) / grid.cell_height));
  const double size = label_size(stride * grid.cell_height);
  for (int row = 0; row < count_of(map.rows); row += stride) {
    const double middle = baseline_for(grid.top_of(row) + grid.cell_height / 2, size);
    const std::string& name = map.rows[row];
    scene.add_line(Text{{-2.5, middle}, name, size, Anchor::end}, longest_label);
    if (!map.of_pairs) continue;
    scene.add_line(Text{{middle, grid.height + 2.5}, name, size, Anchor::end, ink, true},
                   longest_label);
  }
}

void add_domains(Scene& scene, const HostMap& map, const MapGrid& grid) {
  if (map.domains.empty()) return;
  const double edge = scene.bounds.left - 3;
  const double size = label_size(grid.height / count_of(map.domains));
  // Many boundaries are fainter, so that they do not outweigh the cells.
  const bool many = map.domains.size() > 16;
  const Colour colour = many ? Colour{205, 205, 205} : soft_ink;
  const double weight = many ? pixel : 0.5;
  double last_y = -size;
  for (const RowGroup& domain : map.domains) {
    const double top = grid.top_of(domain.rows.front()) - pixel / 2;
    const double bottom = grid.top_of(domain.rows.back() + 1);
    scene.add(Path{{{edge, top + 0.6}, {edge, bottom - 0.6}}, soft_ink, 0.6});
    if (top > 0) scene.add(Path{{{0, top}, {grid.width, top}}, colour, weight});
    if (top > 0 && map.of_pairs) scene.add(Path{{{top, 0}, {top, grid.height}}, colour, weight});
    const double y = grid.middle_of(domain);
    if (y - last_y < size) continue;
    last_y = y;
    scene.add(Text{{edge - 3, baseline_for(y, size)},
                   shorten_text(domain.name, size, 90),
                   size,
                   Anchor::end,
                   soft_ink});
  }
}

void add_key_label(Scene& key, std::string text, double side, double gap) {
  const double size = 0.85 * callout_size + 1;
  key.add(Text{{key.shapes.empty() ? 0 : key.bounds.right + gap, baseline_for(side / 2, size)},
               std::move(text),
               size,
               Anchor::start,
               soft_ink});
}

Box add_swatch(Scene& key, const char* name, Colour fill, double side) {
  add_key_label(key, name, side, 0.8 * side);
  const Box box{{key.bounds.right + 3, 0}, side, side, fill};
  key.add(box);
  return box;
}

void add_shades(Scene& key, const char* name, bool slow, std::array<int, 3> percents, double side) {
  add_key_label(key, name, side, 0.8 * side);
  double left = key.bounds.right + 3;
  for (const int percent : percents) {
    const Box box{{left, 0}, 1.7 * side, side, run_colour(percent, slow)};
    key.add(box);
    key.add(Text{{left + box.width / 2, baseline_for(side / 2, 5.5)},
                 fmt::format("{}%", percent),
                 5.5,
                 Anchor::middle,
                 text_colour_on(box.fill)});
    left += box.width;
  }
}

}  // namespace

Scene host_map_scene(const HostMap& map, const Sizes& sizes) {
  Scene scene;
  const MapGrid grid = grid_of(map);
  add_blamed_bands(scene, map, grid);
  for (const HostCell& cell : map.cells) add_host_cell(scene, cell, map, grid);
  if (map.of_pairs) scene.add(outline_of({{}, grid.width, grid.height}, map_frame, 0.4));
  if (!map.named_cells) add_host_labels(scene, map, grid);
  add_domains(scene, map, grid);
  add_callouts(scene, map, grid);
  const double room = std::max(grid.width, 24 * sizes.text);
  scene.add_line(Text{{grid.width / 2, -0.7 * sizes.text}, map.title, sizes.text, Anchor::middle},
                 room);
  return scene;
}

Scene host_key_scene(const HostMap& map, const Sizes& sizes) {
  const auto any = [&](auto test) { return std::ranges::any_of(map.cells, test); };
  const double side = 1.2 * sizes.text;
  Scene key;
  if (any([](const HostCell& cell) { return cell.shown.value && !cell.slow; }))
    add_shades(key, "Healthy (of usual speed)", false, {85, 100, 115}, side);
  if (any(&HostCell::slow)) add_shades(key, "Slow", true, {75, 50, 25}, side);
  if (any([](const HostCell& cell) { return cell.shown.mark == CellMark::failed; }))
    add_strokes(key, add_swatch(key, "Did not finish", failed_fill, side), true, false);
  if (any([](const HostCell& cell) { return fill_of(cell) == missing_fill; }))
    add_swatch(key, "Unjudged", missing_fill, side);
  if (map.of_pairs) key.add(outline_of(add_swatch(key, "Not tested", paper, side), map_frame, 0.4));
  if (!map.blamed.empty()) {
    const Box box = add_swatch(key, "Blamed", has_bands(map) ? blamed_band : paper, side);
    key.add(Box{{box.corner.x + (has_bands(map) ? side : 0), 0}, 3, side, blamed_ink});
  }
  return key;
}

}  // namespace gputopo::draw
