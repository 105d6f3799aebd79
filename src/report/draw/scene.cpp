#include "report/draw/scene.hpp"

#include <algorithm>
#include <iterator>

#include "report/draw/font.hpp"

namespace gputopo::draw {
namespace {

constexpr double line_spacing = 1.35;
constexpr double ascent = 0.93;
constexpr double descent = 0.24;

Bounds text_bounds(const Text& text) {
  const double length = text_width(text.text, text.size);
  const double before = length * anchor_fraction(text.anchor);
  const double above = ascent * text.size;
  const double below = descent * text.size;
  const auto [x, y] = text.at;
  if (text.upward) return {x - above, y + before - length, x + below, y + before};
  return {x - before, y - above, x - before + length, y + below};
}

Bounds path_bounds(const Path& path) {
  if (path.points.empty()) return {};
  const Point first = path.points.front();
  Bounds bounds{first.x, first.y, first.x, first.y};
  for (const auto [x, y] : path.points) {
    bounds.include({x - path.width, y - path.width, x + path.width, y + path.width});
  }
  return bounds;
}

void shift(Point& point, Point offset) { point = {point.x + offset.x, point.y + offset.y}; }

}  // namespace

void Bounds::include(const Bounds& other) {
  *this = {std::min(left, other.left), std::min(top, other.top), std::max(right, other.right),
           std::max(bottom, other.bottom)};
}

Bounds bounds_of(const Shape& shape) {
  if (const auto* text = std::get_if<Text>(&shape)) return text_bounds(*text);
  if (const auto* path = std::get_if<Path>(&shape)) return path_bounds(*path);
  const Box& box = std::get<Box>(shape);
  return {box.corner.x, box.corner.y, box.corner.x + box.width, box.corner.y + box.height};
}

void Scene::add(Shape shape) {
  if (auto* text = std::get_if<Text>(&shape)) {
    if (text->text.empty()) return;
    text->text = drawable(text->text);
  }
  bounds.include(bounds_of(shape));
  shapes.push_back(std::move(shape));
}

void Scene::add(Scene other, Point offset) {
  for (Shape& shape : other.shapes) {
    if (auto* box = std::get_if<Box>(&shape)) shift(box->corner, offset);
    if (auto* text = std::get_if<Text>(&shape)) shift(text->at, offset);
    if (auto* path = std::get_if<Path>(&shape)) {
      for (Point& point : path->points) shift(point, offset);
    }
  }
  // The longer list keeps its memory, since a large figure's passes through several scenes.
  if (shapes.size() < other.shapes.size()) {
    other.shapes.insert(other.shapes.begin(), std::move_iterator(shapes.begin()),
                        std::move_iterator(shapes.end()));
    shapes = std::move(other.shapes);
  } else {
    shapes.insert(shapes.end(), std::move_iterator(other.shapes.begin()),
                  std::move_iterator(other.shapes.end()));
  }
  bounds.include({other.bounds.left + offset.x, other.bounds.top + offset.y,
                  other.bounds.right + offset.x, other.bounds.bottom + offset.y});
}

void Scene::scale(double factor) {
  const auto stretch = [&](auto&... lengths) { ((lengths *= factor), ...); };
  for (Shape& shape : shapes) {
    if (auto* box = std::get_if<Box>(&shape))
      stretch(box->corner.x, box->corner.y, box->width, box->height);
    if (auto* text = std::get_if<Text>(&shape)) stretch(text->at.x, text->at.y, text->size);
    if (auto* path = std::get_if<Path>(&shape)) {
      stretch(path->width);
      for (Point& point : path->points) stretch(point.x, point.y);
    }
  }
  stretch(bounds.left, bounds.top, bounds.right, bounds.bottom);
}

void Scene::add_line(Text text, double width) {
  const double fitting = 0.99 * width / std::max(text_width(text.text, 1), 1.0);
  text.size = std::clamp(fitting, 0.75 * text.size, text.size);
  text.text = shorten_text(text.text, text.size, width);
  add(std::move(text));
}

void Scene::add_paragraphs(Text text, double width) {
  text.at.y += ascent * text.size;
  for (std::string& line : wrap_text(text.text, text.size, width)) {
    text.text = std::move(line);
    add(text);
    text.at.y += line_spacing * text.size;
  }
}

void Scene::add_heading(Text text, double width) {
  const auto lines = static_cast<double>(wrap_text(text.text, text.size, width).size());
  text.at.y -= ((lines - 1) * line_spacing + ascent + descent) * text.size;
  add_paragraphs(std::move(text), width);
}

}  // namespace gputopo::draw
