#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gputopo {

struct PastedLine {
  int number;  ///< In the text as given, from 1.
  std::string text;
};

/// Every line of a paste, as the tool printed it: without colour codes, quote marks, Markdown and
/// log prefixes. Fences and table rules become empty lines, and table pipes become tabs. A line
/// may keep leading space. Takes the result of normalise_text.
std::vector<PastedLine> pasted_lines(std::string_view normalised_text);

}  // namespace gputopo
