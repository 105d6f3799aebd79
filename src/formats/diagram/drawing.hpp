#pragma once

#include <string>
#include <string_view>
#include <vector>

/// The pieces of SVG and of Graphviz's language that all pictures use. They escape their text.
namespace gputopo {

inline constexpr double page_margin = 20;
inline constexpr double box_gap = 8;
inline constexpr double letter_width = 6;  ///< At the small size, in a wide font.

struct Box {
  double x = 0, y = 0, width = 0, height = 0;

  double middle() const { return x + width / 2; }
  double right() const { return x + width; }
  double bottom() const { return y + height; }
};

std::string cut_to_fit(const std::string& text, double width);
std::string svg_text(double x, double y, std::string_view text, std::string_view style = "");
std::string svg_rect(const Box& box, std::string_view fill);
/// The first line is bold.
std::string svg_box(const Box& box, std::string_view fill, const std::vector<std::string>& lines);
/// The body starts at the left margin, is that wide, and ends at `bottom`.
std::string svg_page(const std::string& title, double width, double bottom, std::string_view body);

std::string dot_text(const std::vector<std::string>& lines);
/// Up to the first node.
std::string dot_opening(std::string_view kind, const std::vector<std::string>& title);

}  // namespace gputopo
