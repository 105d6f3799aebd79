#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gputopo {

inline constexpr std::string_view white_space = " \t\r\n\f\v";
inline constexpr std::string_view decimal_digits = "0123456789";

constexpr bool is_one_of(char letter, std::string_view letters) {
#pragma GCC unroll 32  // so that a constant set becomes a test of bits
  for (const char each : letters) {
    if (each == letter) return true;
  }
  return false;
}
/// Like find_first_of and find_first_not_of, but they give the text's size in place of npos.
constexpr std::size_t find_any(std::string_view text, std::string_view letters,
                               std::size_t from = 0) {
  while (from < text.size() && !is_one_of(text[from], letters)) ++from;
  return from;
}
constexpr std::size_t skip_any(std::string_view text, std::string_view letters,
                               std::size_t from = 0) {
  while (from < text.size() && is_one_of(text[from], letters)) ++from;
  return from;
}
constexpr bool has_any_of(std::string_view text, std::string_view letters) {
  return find_any(text, letters) < text.size();
}
constexpr bool is_made_of(std::string_view text, std::string_view letters) {
  return skip_any(text, letters) == text.size();
}

std::string_view trim(std::string_view text);
std::string lower(std::string_view text);
bool contains(std::string_view text, std::string_view piece);
/// Keeps empty pieces. This and split_words throw InputError past limits::items.
std::vector<std::string_view> split(std::string_view text, char separator);
/// The runs between the separators.
std::vector<std::string_view> split_words(std::string_view text,
                                          std::string_view separators = white_space);
std::string join(const std::vector<std::string>& pieces, std::string_view separator);

/// These take the whole text, less surrounding space, or nothing.
std::optional<int> parse_int(std::string_view text);
std::optional<std::uint64_t> parse_unsigned(std::string_view text, int base = 10);
/// Finite numbers only.
std::optional<double> parse_double(std::string_view text);

/// Expands a list such as `0,2,4-7`, in the order given. Throws InputError.
std::vector<int> parse_number_list(std::string_view list, int highest);
/// `0,1,2,5`
std::string comma_list(const std::vector<int>& numbers);
/// `0-2,5`, for ascending numbers.
std::string range_list(const std::vector<int>& numbers);
/// A figure for people: at most one decimal from 10 up, two below, and four below 0.1.
std::string figure(double value);
/// `1 GPU`, `2 GPUs`
std::string counted(std::int64_t count, std::string_view noun);

/// Replaces control characters and broken UTF-8, so that a name cannot steer a terminal.
std::string printable(std::string_view text);
/// The characters of UTF-8 text.
int letters_in(std::string_view text);
/// Printable, shortened and in quotes, for a message.
std::string in_quotes(std::string_view text);
/// The choice that a mistyped word is closest to, if any is close.
std::optional<std::string> closest_word(std::string_view word,
                                        const std::vector<std::string>& choices);

}  // namespace gputopo
