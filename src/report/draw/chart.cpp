#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "base/sizes.hpp"
#include "report/draw/font.hpp"
#include "report/draw/panels.hpp"
#include "report/draw/ticks.hpp"

namespace gputopo::draw {
namespace {

// Okabe and Ito's colours for colour-blind readers, with grey for the yellow, which is faint.
constexpr std::array<Colour, 8> line_colours = {
    Colour{0, 114, 178}, Colour{213, 94, 0},   Colour{0, 158, 115}, Colour{204, 121, 167},
    Colour{230, 159, 0}, Colour{86, 180, 233}, Colour{0, 0, 0},     Colour{140, 140, 140}};
constexpr Colour grid_colour{226, 226, 226};

struct Marker {
  int corners;
  double turn;  ///< Of the first corner from the top, in whole turns.
  double radius;
};

// Five shapes against eight colours tell 40 lines apart.
constexpr std::array<Marker, 5> markers = {Marker{16, 0, 1}, Marker{4, 0.125, 1.25},
                                           Marker{3, 0, 1.4}, Marker{4, 0, 1.3},
                                           Marker{3, 0.5, 1.4}};

struct Axis {
  double low = 1;
  double high = 10;
  bool logarithmic = true;
  std::vector<double> ticks;

  double fraction(double value) const {
    if (!logarithmic) return (value - low) / (high - low);
    return (std::log(value) - std::log(low)) / (std::log(high) - std::log(low));
  }
};

struct Plot {
  double width = 0;
  double height = 0;
  Axis sizes;
  Axis values;

  double x(double bytes) const { return width * sizes.fraction(bytes); }
  double y(double value) const { return height * (1 - values.fraction(value)); }
};

/// A logarithmic axis has no place for 0, and nccl-tests prints rows of 0 bytes.
bool can_plot(const LineChart& chart, const ChartPoint& point) {
  constexpr double most_bytes = 0x1p63;
  constexpr double most_value = 1e300;
  if (chart.range && (point.value < chart.range->low || point.value > chart.range->high))
    return false;
  return point.bytes >= 1 && point.bytes <= most_bytes && point.value < most_value &&
         (chart.logarithmic ? point.value > 1 / most_value : point.value >= 0);
}

Plot fit_plot(const LineChart& chart, const Sizes& sizes) {
  Plot plot{38 * sizes.text, 23 * sizes.text};
  std::vector<double> bytes;
  std::vector<double> values;
  for (const ChartLine& line : chart.lines) {
    for (const ChartPoint& point : line.points) {
      if (!can_plot(chart, point)) continue;
      bytes.push_back(point.bytes);
      values.push_back(point.value);
    }
  }
  if (bytes.empty()) return plot;
  const auto [smallest, largest] = std::ranges::minmax(bytes);
  const double margin = std::max(std::pow(largest / smallest, 0.03), 1.05);
  plot.sizes = {smallest / margin, largest * margin, true, size_ticks(smallest, largest)};
  const auto [least, most] = std::ranges::minmax(values);
  const auto [low, high] =
      chart.range.value_or(chart.logarithmic ? ValueRange{least / 1.3, most * 1.3}
                                             : ValueRange{0, most > 1e-12 ? 1.07 * most : 1});
  const auto ticks = chart.logarithmic ? logarithmic_ticks : linear_ticks;
  plot.values = {low, high, chart.logarithmic, ticks(low, high)};
  return plot;
}

void add_axes(Scene& scene, const LineChart& chart, const Plot& plot, const Sizes& sizes) {
  const double size = 0.9 * sizes.text;
  for (const double tick : plot.values.ticks) {
    const double y = plot.y(tick);
    scene.add(Path{{{0, y}, {plot.width, y}}, grid_colour, 0.055 * size});
    scene.add(Text{{-0.6 * size, baseline_for(y, size)}, tick_text(tick), size, Anchor::end});
  }
  const Point beside{scene.bounds.left - 0.8 * sizes.text, plot.height / 2};
  scene.add(Text{beside, chart.value_axis, sizes.text, Anchor::middle, ink, true});
  for (const double tick : plot.sizes.ticks) {
    const double x = plot.x(tick);
    scene.add(Path{{{x, 0}, {x, plot.height}}, grid_colour, 0.055 * size});
    scene.add(Path{{{x, plot.height}, {x, plot.height + 0.4 * size}}, soft_ink, 0.07 * size});
    scene.add(Text{{x, plot.height + 1.6 * size},
                   format_size(static_cast<std::uint64_t>(tick)),
                   size,
                   Anchor::middle});
  }
  const Point below{plot.width / 2, plot.height + 3.1 * sizes.text};
  scene.add(Text{below, chart.size_axis, sizes.text, Anchor::middle});
  scene.add(Path{{{0, 0}, {0, plot.height}, {plot.width, plot.height}}, soft_ink, 0.08 * size});
}

struct Pen {
  Colour colour;
  Marker marker;
  bool dashed;
  double text_size;

  Path line(std::vector<Point> points) const {
    return {std::move(points), colour, (dashed ? 0.12 : 0.15) * text_size, dashed};
  }

  Path mark(Point centre) const {
    Path shape{{}, colour};
    const double radius = 0.24 * text_size * marker.radius;
    for (int corner = 0; corner < marker.corners; ++corner) {
      const double angle = 2 * std::numbers::pi * (marker.turn + 1.0 * corner / marker.corners);
      shape.points.push_back(
          {centre.x + radius * std::sin(angle), centre.y - radius * std::cos(angle)});
    }
    return shape;
  }
};

Pen pen_of(const LineChart& chart, std::size_t index, const Sizes& sizes) {
  const std::size_t look = chart.lines[index].colour.value_or(index);
  return {line_colours[look % line_colours.size()], markers[look % markers.size()],
          chart.lines[index].dashed, sizes.text};
}

void add_lines(Scene& scene, const LineChart& chart, const Plot& plot, const Sizes& sizes) {
  for (std::size_t index = 0; index < chart.lines.size(); ++index) {
    const Pen pen = pen_of(chart, index, sizes);
    std::vector<Point> points;
    for (const ChartPoint& point : chart.lines[index].points) {
      if (can_plot(chart, point)) points.push_back({plot.x(point.bytes), plot.y(point.value)});
    }
    std::ranges::stable_sort(points, {}, &Point::x);
    if (pen.dashed && points.size() == 1) {
      const auto [x, y] = points.front();
      points = {{x - sizes.text, y}, {x + sizes.text, y}};
    }
    if (points.size() > 1) scene.add(pen.line(points));
    if (pen.dashed) continue;
    for (const Point point : points) scene.add(pen.mark(point));
  }
}

/// Under the plot, where it hides no data, in as many columns as fit.
Scene legend_scene(const LineChart& chart, double width, const Sizes& sizes) {
  const double size = 0.9 * sizes.text;
  const double sample = 2.6 * size;
  const double indent = sample + 0.6 * size;
  double column_width = 0;
  for (const ChartLine& line : chart.lines) {
    column_width = std::max(column_width, indent + text_width(line.name, size) + 1.5 * size);
  }
  // Lines often come in pairs, a measurement and its prediction, and each pair keeps to a row.
  auto columns = static_cast<int>(std::max(1.0, width / column_width));
  if (columns > 1 && std::ranges::any_of(chart.lines, &ChartLine::dashed)) columns -= columns % 2;
  Scene scene;
  Point at;
  int placed = 0;
  for (std::size_t index = 0; index < chart.lines.size(); ++index) {
    if (chart.lines[index].name.empty()) continue;
    if (placed > 0 && placed % columns == 0) at = {0, scene.bounds.bottom + 0.3 * size};
    const Pen pen = pen_of(chart, index, sizes);
    const double middle = at.y + 0.57 * size;
    scene.add(pen.line({{at.x, middle}, {at.x + sample, middle}}));
    if (!pen.dashed) scene.add(pen.mark({at.x + sample / 2, middle}));
    scene.add_paragraphs(Text{{at.x + indent, at.y}, chart.lines[index].name, size},
                         width - indent);
    at.x += column_width;
    ++placed;
  }
  return scene;
}

}  // namespace

Scene chart_scene(const LineChart& chart, const Sizes& sizes) {
  Scene scene;
  const Plot plot = fit_plot(chart, sizes);
  add_axes(scene, chart, plot, sizes);
  add_lines(scene, chart, plot, sizes);
  scene.add(legend_scene(chart, plot.width, sizes), {0, scene.bounds.bottom + 0.8 * sizes.text});
  scene.add_heading(
      Text{{plot.width / 2, -0.6 * sizes.text}, chart.title, 1.08 * sizes.text, Anchor::middle},
      plot.width);
  return scene;
}

}  // namespace gputopo::draw
