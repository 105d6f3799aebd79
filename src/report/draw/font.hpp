#pragma once

#include <cairo.h>

#include <string>
#include <string_view>
#include <vector>

/// Text in DejaVu Sans, which is built in so that a node needs no fonts. Letters that it lacks
/// come from the machine's fonts.
namespace gputopo::draw {

/// Printable, and free of the noncharacters that cairo refuses.
std::string drawable(std::string_view text);
double text_width(std::string_view text, double size);
/// Breaks at newlines and spaces, and within a word that is too long for a line. Text of
/// absurd length is cut short.
std::vector<std::string> wrap_text(std::string_view text, double size, double width);
/// Cuts from the middle, since the names of devices tend to differ at their ends.
std::string shorten_text(std::string_view text, double size, double width);

/// Draws from the current point.
void show_text(cairo_t* canvas, std::string_view text, double size);

}  // namespace gputopo::draw
