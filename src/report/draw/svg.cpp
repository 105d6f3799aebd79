#include <fmt/format.h>

#include <cmath>

#include "report/draw/scene.hpp"
#include "util/markup.hpp"

namespace gputopo {
namespace draw {
namespace {

double rounded(double length) { return std::round(length * 100) / 100; }

std::string hex_of(Colour colour) {
  return fmt::format("#{:02x}{:02x}{:02x}", colour.red, colour.green, colour.blue);
}

std::string attribute_lines(std::string_view text) {
  std::vector<std::string> lines;
  for (const std::string_view line : split(text, '\n')) lines.push_back(escape_markup(line));
  return join(lines, "&#10;");
}

std::string box_element(const Box& box, bool interactive) {
  std::string handles;
  if (interactive && box.cell) {
    handles = fmt::format(R"( class="cell" tabindex="0" pointer-events="all" data-tip="{}")",
                          attribute_lines(box.cell->tooltip));
  }
  return fmt::format(R"(<rect x="{}" y="{}" width="{}" height="{}" fill="{}"{}/>)",
                     rounded(box.corner.x), rounded(box.corner.y), rounded(box.width),
                     rounded(box.height), hex_of(box.fill), handles);
}

std::string path_element(const Path& path) {
  std::vector<std::string> pairs;
  pairs.reserve(path.points.size());
  for (const auto [x, y] : path.points) {
    pairs.push_back(fmt::format("{},{}", rounded(x), rounded(y)));
  }
  const std::string points = join(pairs, " ");
  if (path.width == 0) {
    return fmt::format(R"(<polygon points="{}" fill="{}"/>)", points, hex_of(path.colour));
  }
  const std::string dashes =
      path.dashed ? fmt::format(R"( stroke-dasharray="{} {}")", rounded(dash_widths * path.width),
                                rounded(dash_gap_widths * path.width))
                  : "";
  return fmt::format(R"(<polyline points="{}" fill="none" stroke="{}" stroke-width="{}"{}/>)",
                     points, hex_of(path.colour), rounded(path.width), dashes);
}

std::string text_element(const Text& text) {
  const double x = rounded(text.at.x);
  const double y = rounded(text.at.y);
  std::string placing;
  if (text.anchor == Anchor::middle) placing = R"( text-anchor="middle")";
  if (text.anchor == Anchor::end) placing = R"( text-anchor="end")";
  if (text.upward) placing += fmt::format(R"svg( transform="rotate(-90 {} {})")svg", x, y);
  return fmt::format(R"(<text x="{}" y="{}" font-size="{}" fill="{}"{}>{}</text>)", x, y,
                     rounded(text.size), hex_of(text.colour), placing, escape_markup(text.text));
}

std::string element_of(const Shape& shape, bool interactive) {
  if (const auto* box = std::get_if<Box>(&shape)) return box_element(*box, interactive);
  if (const auto* path = std::get_if<Path>(&shape)) return path_element(*path);
  return text_element(std::get<Text>(shape));
}

}  // namespace
}  // namespace draw

std::string figure_svg(const Figure& figure, bool interactive) {
  const draw::Scene scene = draw::lay_out(figure);
  const std::string title = escape_markup(figure.title);
  // In a page, only cells take the pointer, and a <title> would hover over every one of them.
  std::string svg = interactive ? fmt::format(R"(<svg role="group" aria-label="{}" )"
                                              R"(pointer-events="none")",
                                              title)
                                : "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                                  R"(<svg xmlns="http://www.w3.org/2000/svg")";
  // Text is measured in the first font, and the others are no wider.
  svg += fmt::format(R"( width="{0}pt" height="{1}pt" viewBox="0 0 {0} {1}" )"
                     R"(font-family="'DejaVu Sans', Helvetica, Arial, sans-serif" )"
                     R"(text-rendering="geometricPrecision" stroke-linejoin="round">)"
                     "\n",
                     scene.bounds.right, scene.bounds.bottom);
  if (!interactive) svg += "<title>" + title + "</title>\n";
  for (const draw::Shape& shape : scene.shapes) svg += draw::element_of(shape, interactive) + "\n";
  return svg + "</svg>\n";
}

}  // namespace gputopo
