#include "report/draw/paint.hpp"

#include <array>
#include <numbers>

#include "gputopo/error.hpp"
#include "report/draw/font.hpp"

namespace gputopo::draw {
namespace {

void use_colour(cairo_t* canvas, Colour colour) {
  cairo_set_source_rgb(canvas, colour.red / 255.0, colour.green / 255.0, colour.blue / 255.0);
}

void paint_shape(cairo_t* canvas, const Box& box) {
  use_colour(canvas, box.fill);
  cairo_set_antialias(canvas, CAIRO_ANTIALIAS_NONE);
  cairo_rectangle(canvas, box.corner.x, box.corner.y, box.width, box.height);
  cairo_fill(canvas);
  cairo_set_antialias(canvas, CAIRO_ANTIALIAS_DEFAULT);
}

void paint_shape(cairo_t* canvas, const Path& path) {
  use_colour(canvas, path.colour);
  for (const auto [x, y] : path.points) cairo_line_to(canvas, x, y);
  if (path.width == 0) {
    cairo_fill(canvas);
    return;
  }
  const std::array dashes{dash_widths * path.width, dash_gap_widths * path.width};
  cairo_set_dash(canvas, dashes.data(), path.dashed ? 2 : 0, 0);
  cairo_set_line_width(canvas, path.width);
  cairo_stroke(canvas);
}

void paint_shape(cairo_t* canvas, const Text& text) {
  use_colour(canvas, text.colour);
  cairo_move_to(canvas, text.at.x, text.at.y);
  if (text.upward) {
    cairo_save(canvas);
    cairo_rotate(canvas, -std::numbers::pi / 2);
  }
  cairo_rel_move_to(canvas, -anchor_fraction(text.anchor) * text_width(text.text, text.size), 0);
  show_text(canvas, text.text, text.size);
  if (text.upward) cairo_restore(canvas);
  cairo_new_path(canvas);
}

bool reaches(const Shape& shape, double top, double bottom) {
  // Level text is most of a scene. This spares measuring it, and leaves room for accents.
  if (const auto* text = std::get_if<Text>(&shape); text && !text->upward) {
    return text->at.y + text->size >= top && text->at.y - 2 * text->size <= bottom;
  }
  const Bounds bounds = bounds_of(shape);
  return bounds.bottom + 1 >= top && bounds.top - 1 <= bottom;
}

}  // namespace

void check_cairo(cairo_status_t status) {
  if (status == CAIRO_STATUS_SUCCESS) return;
  throw Unavailable(std::string("cairo cannot draw the figure (") + cairo_status_to_string(status) +
                    "); write it as SVG");
}

void paint(const Scene& scene, cairo_surface_t* surface, double scale, double top) {
  const std::unique_ptr<cairo_t, void (*)(cairo_t*)> canvas(cairo_create(surface), cairo_destroy);
  cairo_scale(canvas.get(), scale, scale);
  cairo_translate(canvas.get(), 0, -top);
  cairo_set_line_join(canvas.get(), CAIRO_LINE_JOIN_ROUND);
  Bounds window;
  cairo_clip_extents(canvas.get(), &window.left, &window.top, &window.right, &window.bottom);
  for (const Shape& shape : scene.shapes) {
    if (!reaches(shape, window.top, window.bottom)) continue;
    std::visit([&](const auto& each) { paint_shape(canvas.get(), each); }, shape);
  }
  check_cairo(cairo_status(canvas.get()));
  cairo_surface_flush(surface);
}

}  // namespace gputopo::draw
