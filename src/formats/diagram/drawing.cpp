#include "formats/diagram/drawing.hpp"

#include <fmt/format.h>

#include "base/collections.hpp"
#include "base/markup.hpp"
#include "base/text.hpp"

namespace gputopo {

std::string cut_to_fit(const std::string& text, double width) {
  const auto room = static_cast<std::size_t>(std::max(2.0, width / letter_width));
  std::vector<std::size_t> starts;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if ((text[i] & 0xc0) != 0x80) starts.push_back(i);
  }
  return starts.size() <= room ? text : text.substr(0, starts[room - 1]) + "…";
}

std::string svg_text(double x, double y, std::string_view text, std::string_view style) {
  return fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\"{}>{}</text>\n", x, y, style,
                     escape_markup(text));
}

std::string svg_rect(const Box& box, std::string_view fill) {
  return fmt::format(
      "<rect x=\"{:.1f}\" y=\"{:.1f}\" width=\"{:.1f}\" height=\"{:.1f}\" rx=\"4\" fill=\"{}\" "
      "stroke=\"#555\"/>\n",
      box.x, box.y, box.width, box.height, fill);
}

std::string svg_box(const Box& box, std::string_view fill, const std::vector<std::string>& lines) {
  std::string svg = fmt::format("<g text-anchor=\"middle\"><title>{}</title>{}",
                                escape_markup(join(lines, ", ")), svg_rect(box, fill));
  const int shown = std::min(count_of(lines), static_cast<int>(box.height / 13));
  for (int i = 0; i < shown; ++i) {
    const bool more = i == shown - 1 && shown < count_of(lines);
    svg += svg_text(box.middle(), box.y + box.height / 2 + 13 * (i - (shown - 1) / 2.0) + 3.5,
                    more ? "…" : cut_to_fit(lines[i], box.width - 4),
                    i == 0 ? " font-weight=\"bold\"" : "");
  }
  return svg + "</g>\n";
}

std::string svg_page(const std::string& title, double width, double bottom, std::string_view body) {
  return fmt::format(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0:.0f}\" height=\"{1:.0f}\" "
      "viewBox=\"0 0 {0:.0f} {1:.0f}\" role=\"img\" font-family=\"Helvetica, Arial, sans-serif\" "
      "font-size=\"10\" fill=\"#1a1a1a\">\n<title>{2}</title>\n"
      "<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n{3}{4}</svg>\n",
      width + 2 * page_margin, bottom + page_margin, escape_markup(title),
      svg_text(page_margin, 28, cut_to_fit(title, width / 1.4),
               R"( font-size="14" font-weight="bold")"),
      body);
}

// Graphviz expands backslash codes and entities inside quotes.
std::string dot_text(const std::vector<std::string>& lines) {
  std::vector<std::string> escaped;
  for (const auto& line : lines) {
    std::string& text = escaped.emplace_back();
    for (const char letter : printable(line.substr(0, 1000))) {
      if (letter == '"' || letter == '\\') text += '\\';
      text += letter;
      if (letter == '&') text += "amp;";
    }
  }
  return '"' + join(escaped, "\\n") + '"';
}

std::string dot_opening(std::string_view kind, const std::vector<std::string>& title) {
  return fmt::format(
      "graph {} {{\n"
      "  graph [label={}, labelloc=t, fontname=Helvetica, rankdir=LR];\n"
      "  node [shape=box, style=\"rounded,filled\", fontname=Helvetica, fontsize=11];\n"
      "  edge [fontname=Helvetica, fontsize=9];\n",
      kind, dot_text(title));
}

}  // namespace gputopo
