#pragma once

#include <concepts>
#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gputopo {

struct PastedLine {
  int number;  ///< In the text as given, from 1.
  std::string text;
  bool unended = false;  ///< The text stops in its last word, which may therefore be cut.
};

/// The lines of a paste, as the tool printed them: without colour codes, quote marks, Markdown and
/// log prefixes. Fences and table rules become empty lines, table pipes become tabs, and of a run
/// of blank lines only the first is kept. A line may keep leading space. Takes the result of
/// normalise_text. Throws InputError past a limit.
std::vector<PastedLine> pasted_lines(std::string_view normalised_text);

/// Drops a terminal's colour and control codes.
std::string without_colours(std::string_view line);

/// Ends lines until the next one appended has this number. `ended` counts them.
void pad_to_line(std::string& text, int& ended, int number);

/// A normalised text, whose pasted lines are made at most once for all the formats that try it.
class SourceText {
 public:
  /// The text must outlive this.
  template <std::convertible_to<std::string_view> Text>
  SourceText(const Text& text) : text_(text) {}
  operator std::string_view() const { return text_; }

  /// Throws InputError past a limit, and again without the work.
  const std::vector<PastedLine>& lines() const;

 private:
  std::string_view text_;
  mutable std::optional<std::vector<PastedLine>> lines_;
  mutable std::exception_ptr refusal_;
};

}  // namespace gputopo
