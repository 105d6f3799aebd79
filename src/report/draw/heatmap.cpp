#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "report/draw/font.hpp"
#include "report/draw/panels.hpp"
#include "report/draw/ticks.hpp"

namespace gputopo::draw {
namespace {

constexpr double usual_grid_side = 232;
constexpr double largest_cell = 58;
constexpr double smallest_text = 3.4;
constexpr double value_size_per_side = 0.305;

constexpr Colour missing_stroke{176, 176, 176};
constexpr Colour failed_stroke{200, 20, 30};
constexpr Colour slow_stroke{240, 90, 0};

bool has_colour(const HeatCell& cell) {
  return cell.mark != CellMark::failed && cell.value && std::isfinite(*cell.value);
}

Path outline(const Box& box, double inset, Colour colour, double width) {
  const double left = box.corner.x + inset, right = box.corner.x + box.width - inset;
  const double top = box.corner.y + inset, bottom = box.corner.y + box.height - inset;
  return {{{left, top}, {right, top}, {right, bottom}, {left, bottom}, {left, top}}, colour, width};
}

// Its white lining shows it on any colour, and in a print without colour.
void add_slow_frame(Scene& scene, const Box& box) {
  const double width = std::min(0.1 * box.width + 0.2, 2.6);
  scene.add(outline(box, 0.55 * width, paper, 1.1 * width));
  scene.add(outline(box, 0.25 * width, slow_stroke, width));
}

void add_cell(Scene& scene, const HeatCell& cell, const ColourMap& colours, Point corner,
              double side) {
  const bool annotated = has_room_for_values(side) && !cell.text.empty();
  const bool failed = cell.mark == CellMark::failed;
  const double gap = side > 20 ? 2 * pixel : side > 6 ? pixel : 0;
  Box box{corner, side - gap, side - gap, failed ? failed_fill : missing_fill, &cell};
  if (has_colour(cell)) box.fill = colours.colour(*cell.value);
  scene.add(box);
  if (!has_colour(cell)) add_strokes(scene, box, failed, annotated);
  if (!cell.blamed.empty()) add_slow_frame(scene, box);
  if (cell.mark == CellMark::flagged) {
    const double right = corner.x + box.width;
    const double notch = 0.24 * side;
    scene.add(Path{{{right - notch, corner.y}, {right, corner.y}, {right, corner.y + notch}},
                   text_colour_on(box.fill)});
  }
  if (annotated) add_cell_text(scene, box, cell.text, failed || !cell.blamed.empty());
}

struct AxisLabels {
  std::vector<std::string> texts;
  double size = 0;
  double widest = 0;
  std::size_t stride = 1;  ///< Above 1 where cells are too small to have a label each.
};

AxisLabels fit_labels(const std::vector<std::string>& labels, double side, const Sizes& sizes) {
  AxisLabels fitted{.size = std::clamp(0.62 * side, 5.0, 0.9 * sizes.text)};
  fitted.stride = static_cast<std::size_t>(std::ceil(1.2 * fitted.size / side));
  for (const std::string& label : labels) {
    fitted.texts.push_back(shorten_text(label, fitted.size, 28 * fitted.size));
    fitted.widest = std::max(fitted.widest, text_width(fitted.texts.back(), fitted.size));
  }
  return fitted;
}

void add_row_axis(Scene& scene, const Heatmap& heatmap, double side, const Sizes& sizes) {
  const AxisLabels labels = fit_labels(heatmap.rows, side, sizes);
  const double right = -0.5 * labels.size;
  for (std::size_t row = 0; row < labels.texts.size(); row += labels.stride) {
    const double middle = (static_cast<double>(row) + 0.5) * side;
    scene.add(Text{
        {right, baseline_for(middle, labels.size)}, labels.texts[row], labels.size, Anchor::end});
  }
  const Point at{right - labels.widest - 0.8 * sizes.text,
                 static_cast<double>(heatmap.rows.size()) * side / 2};
  scene.add(Text{at, heatmap.row_axis, sizes.text, Anchor::middle, ink, true});
}

void add_column_axis(Scene& scene, const Heatmap& heatmap, double side, const Sizes& sizes) {
  const AxisLabels labels = fit_labels(heatmap.columns, side, sizes);
  const double room = 0.82 * side * static_cast<double>(labels.stride);
  const bool upward = 0.8 * labels.widest > room;
  const double size = upward ? labels.size : labels.size * room / std::max(room, labels.widest);
  const double top = static_cast<double>(heatmap.rows.size()) * side + 0.4 * size;
  for (std::size_t column = 0; column < labels.texts.size(); column += labels.stride) {
    const double middle = (static_cast<double>(column) + 0.5) * side;
    const Point at = upward ? Point{baseline_for(middle, size), top} : Point{middle, top + size};
    scene.add(
        Text{at, labels.texts[column], size, upward ? Anchor::end : Anchor::middle, ink, upward});
  }
  const Point at{static_cast<double>(heatmap.columns.size()) * side / 2,
                 top + (upward ? labels.widest : size) + 1.6 * sizes.text};
  scene.add(Text{at, heatmap.column_axis, sizes.text, Anchor::middle});
}

std::string bar_tick_text(double value, ScaleKind kind, std::string_view label) {
  std::string text = (value < 0 ? "−" : "") + tick_text(std::abs(value));
  if (kind == ScaleKind::change && value > 0) text.insert(0, "+");
  if (kind != ScaleKind::value && !contains(label, "%")) text += "%";
  return text;
}

}  // namespace

double cell_side(const Heatmap& heatmap, double shrink) {
  const std::size_t count = std::max({heatmap.rows.size(), heatmap.columns.size(), std::size_t{1}});
  const double least = count <= 18 ? 22 : count <= 36 ? 17 : 13.5;
  const double side = std::clamp(usual_grid_side / static_cast<double>(count), least, largest_cell);
  // Whole pixels keep the cells of a PNG alike. Small panels cost little, and never shrink.
  return std::max(std::round(side * (count <= 18 ? 1 : shrink) / pixel), 2.0) * pixel;
}

bool has_room_for_values(double cell_side) {
  return value_size_per_side * cell_side >= smallest_text;
}

void add_strokes(Scene& scene, const Box& box, bool failed, bool has_text) {
  const double half = box.width / 2;
  const Point centre{box.corner.x + half, box.corner.y + half};
  const double inner = has_text ? 0.45 * half : 0;
  const double outer = 0.88 * half;
  for (const Point way : {Point{1, -1}, Point{-1, 1}, Point{1, 1}, Point{-1, -1}}) {
    if (!failed && way.x == way.y) continue;
    scene.add(Path{{{centre.x + way.x * inner, centre.y + way.y * inner},
                    {centre.x + way.x * outer, centre.y + way.y * outer}},
                   failed ? failed_stroke : missing_stroke,
                   box.width * (failed ? 0.055 : 0.025)});
  }
  if (!failed) return;
  // Among thousands of bright cells, a pale one with a thin cross would be lost.
  const double frame = std::min(0.16 * box.width, 2.2);
  scene.add(outline(box, frame / 2, ink, frame));
}

void add_cell_text(Scene& scene, const Box& box, std::string_view text, bool framed) {
  const double room = (framed ? 0.74 : 0.9) * box.width;
  const std::vector<std::string_view> lines = split(text, '\n');
  const auto further_lines = static_cast<double>(lines.size() - 1);
  const double full_size =
      std::min({value_size_per_side * box.width, 12.0, 0.8 * box.width / (further_lines + 1)});
  double middle = box.corner.y + box.width / 2 - further_lines * full_size / 2;
  double size = full_size;
  for (const std::string_view line : lines) {
    const double fitted = std::min(size, room / std::max(text_width(line, 1), 1.0));
    scene.add(Text{{box.corner.x + box.width / 2, baseline_for(middle, fitted)},
                   std::string(line),
                   fitted,
                   Anchor::middle,
                   text_colour_on(box.fill)});
    middle += 1.1 * full_size;
    size = 0.78 * full_size;
  }
}

Scene heatmap_scene(const Heatmap& heatmap, const ColourMap& colours, const Sizes& sizes) {
  Scene scene;
  const double side = cell_side(heatmap, sizes.shrink);
  for (std::size_t row = 0; row < heatmap.cells.size(); ++row) {
    for (std::size_t column = 0; column < heatmap.cells[row].size(); ++column) {
      const Point corner{static_cast<double>(column) * side, static_cast<double>(row) * side};
      add_cell(scene, heatmap.cells[row][column], colours, corner, side);
    }
  }
  add_row_axis(scene, heatmap, side, sizes);
  add_column_axis(scene, heatmap, side, sizes);
  const double width = static_cast<double>(heatmap.columns.size()) * side;
  scene.add_heading(
      Text{{width / 2, -0.6 * sizes.text}, heatmap.title, 1.08 * sizes.text, Anchor::middle},
      std::max(width + sizes.text, 17 * sizes.text));
  return scene;
}

Scene colour_bar_scene(const ColourMap& colours, const std::string& label, double height,
                       const Sizes& sizes) {
  constexpr int steps = 128;
  Scene scene;
  const double width = 1.2 * sizes.text;
  for (int step = 0; step < steps; ++step) {
    // Each lies under the next, so that a viewer's smoothing shows no seams.
    const double tall = std::min(4, steps - step) * height / steps;
    scene.add(Box{{0, step * height / steps},
                  width,
                  tall,
                  colours.at_position(1 - static_cast<double>(step) / (steps - 1))});
  }
  scene.add(Path{{{0, 0}, {width, 0}, {width, height}, {0, height}, {0, 0}}, soft_ink, 0.4});
  const auto ticks = colours.is_logarithmic() ? logarithmic_ticks : linear_ticks;
  const double size = 0.9 * sizes.text;
  double last_y = 2 * height;
  for (const double tick : ticks(colours.low(), colours.high())) {
    const double y = height * (1 - colours.position(tick));
    if (last_y - y < 1.2 * size) continue;
    last_y = y;
    scene.add(Path{{{width, y}, {width + 0.35 * size, y}}, soft_ink, 0.06 * size});
    scene.add(Text{{width + 0.6 * size, baseline_for(y, size)},
                   bar_tick_text(tick, colours.kind(), label),
                   size});
  }
  const double room = std::max(height + 2 * sizes.text, 14 * sizes.text);
  for (std::string& line : wrap_text(label, sizes.text, room)) {
    const Point at{scene.bounds.right + 1.2 * sizes.text, height / 2};
    scene.add(Text{at, std::move(line), sizes.text, Anchor::middle, ink, true});
  }
  return scene;
}

Scene cell_key_scene(const Figure& figure, double width, const Sizes& sizes) {
  bool any_missing = false;
  bool any_failed = false;
  for (const Panel& panel : figure.panels) {
    const auto* heatmap = std::get_if<Heatmap>(&panel);
    if (!heatmap) continue;
    for (const auto& row : heatmap->cells) {
      for (const HeatCell& cell : row) {
        if (!has_colour(cell)) (cell.mark == CellMark::failed ? any_failed : any_missing) = true;
      }
    }
  }
  Scene scene;
  const double side = 1.3 * sizes.text;
  const double size = 0.85 * sizes.text;
  const auto add_entry = [&](Colour fill, const std::string& text) {
    const double left = scene.shapes.empty() ? 0 : scene.bounds.right + side;
    const Box box{{left, 0}, side, side, fill};
    scene.add_line(
        Text{
            {left + 1.4 * side, baseline_for(side / 2, size)}, text, size, Anchor::start, soft_ink},
        width - left - 1.5 * side);
    return box;
  };
  for (const bool failed : {false, true}) {
    if (!(failed ? any_failed : any_missing)) continue;
    const Box box = add_entry(failed ? failed_fill : missing_fill, failed ? "Failed" : "No value");
    scene.add(box);
    add_strokes(scene, box, failed, false);
  }
  if (const std::string key = slow_key(figure); !key.empty())
    add_slow_frame(scene, add_entry(paper, key));
  return scene;
}

}  // namespace gputopo::draw
