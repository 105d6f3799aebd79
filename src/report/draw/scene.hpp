#pragma once

#include <cstddef>
#include <limits>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "report/figure.hpp"

/// What a figure is laid out into, and every format is written from. Lengths are in points,
/// and y runs down.
namespace gputopo::draw {

constexpr int png_dots_per_inch = 300;
constexpr double points_per_inch = 72;
constexpr double pixel = points_per_inch / png_dots_per_inch;

constexpr Colour paper{255, 255, 255};
constexpr Colour ink{26, 26, 26};
constexpr Colour soft_ink{80, 80, 80};

struct Point {
  double x = 0;
  double y = 0;
};

struct Box {
  Point corner;
  double width = 0;
  double height = 0;
  Colour fill;
  const HeatCell* cell = nullptr;  ///< What it stands for. The figure outlives its scene.
};

struct Path {
  std::vector<Point> points;
  Colour colour;
  double width = 0;  ///< Without a width, the shape is filled.
  bool dashed = false;
};

constexpr double dash_widths = 4;
constexpr double dash_gap_widths = 2.2;

enum class Anchor { start, middle, end };

/// How much of a text comes before its anchor.
constexpr double anchor_fraction(Anchor anchor) { return static_cast<int>(anchor) / 2.0; }

struct Text {
  Point at;  ///< On the baseline.
  std::string text;
  double size = 0;
  Anchor anchor = Anchor::start;
  Colour colour = ink;
  bool upward = false;
};

using Shape = std::variant<Box, Path, Text>;

struct Bounds {
  double left = 0;
  double top = 0;
  double right = 0;
  double bottom = 0;

  double width() const { return right - left; }
  double height() const { return bottom - top; }
  void include(const Bounds& other);
};

Bounds bounds_of(const Shape& shape);

/// Shapes in painting order, with the room that they and the origin take.
struct Scene {
  std::vector<Shape> shapes;
  Bounds bounds;

  void add(Shape shape);
  void add(Scene other, Point offset);
  /// Enlarges all about the origin.
  void scale(double factor);
  /// Keeps to one line of `width`: it shrinks by up to a quarter, and then loses its middle.
  void add_line(Text text, double width);
  /// Wraps `text` to `width`, with the top of the first line at `text.at`.
  void add_paragraphs(Text text, double width);
  /// The same, with the foot of the last line at `text.at`.
  void add_heading(Text text, double width);
};

/// The baseline that centres digits and capitals on `middle`.
constexpr double baseline_for(double middle, double size) { return middle + 0.365 * size; }

/// A whole page, from the origin. Cells shrink if there are more than `most_full_size_cells`.
Scene lay_out(const Figure& figure,
              std::size_t most_full_size_cells = std::numeric_limits<std::size_t>::max());

}  // namespace gputopo::draw
