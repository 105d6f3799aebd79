#pragma once

#include <string_view>

namespace gputopo::draw {

/// The bytes of a TrueType file. cmake/font.cmake writes the definition.
std::string_view built_in_font();

}  // namespace gputopo::draw
