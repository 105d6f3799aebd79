#pragma once

#include <algorithm>
#include <string_view>

namespace gputopo {

/// Whether the text is not empty, and has only ASCII letters, digits and these marks.
inline bool is_plain_word(std::string_view text, std::string_view marks) {
  return !text.empty() && std::ranges::all_of(text, [&](char letter) {
    return (letter >= '0' && letter <= '9') || (letter >= 'a' && letter <= 'z') ||
           (letter >= 'A' && letter <= 'Z') || marks.find(letter) != std::string_view::npos;
  });
}

}  // namespace gputopo
