#include "base/text.hpp"

#include <fmt/format.h>
#include <utf8.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstring>
#include <numeric>

#include "base/allowance.hpp"
#include "base/number_ranges.hpp"
#include "gputopo/error.hpp"

namespace gputopo {
namespace {

void add_piece(std::vector<std::string_view>& pieces, std::string_view piece) {
  pieces.push_back(piece);
  check_limit(std::ssize(pieces), limits::items, "items in one list or line");
}

template <typename Number, typename... Base>
std::optional<Number> parse_whole(std::string_view text, Base... base) {
  text = trim(text);
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base...);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

// Control characters, those that reorder or break a line, and the two that XML bars.
bool is_unprintable(std::uint32_t code) {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || code == 0x61c || code == 0x200e ||
         code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 0; j < b.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j] ? 0 : 1);
      diagonal = row[j + 1];
      row[j + 1] = std::min({replaced, row[j] + 1, row[j + 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string_view trim(std::string_view text) {
  text.remove_prefix(skip_any(text, white_space));
  while (!text.empty() && is_one_of(text.back(), white_space)) text.remove_suffix(1);
  return text;
}

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& letter : result) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return result;
}

bool contains(std::string_view text, std::string_view piece) {
  if (piece.empty()) return true;
  // Skipping to the first letter is the fastest way while it is rare, and crawls where it is not.
  std::size_t at = text.find(piece[0]);
  for (std::size_t misses = 0; at != std::string_view::npos && misses < 16 + at / 64; ++misses) {
    if (text.substr(at).starts_with(piece)) return true;
    at = text.find(piece[0], at + 1);
  }
  return at != std::string_view::npos &&
         ::memmem(text.data() + at, text.size() - at, piece.data(), piece.size()) != nullptr;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (auto end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    add_piece(pieces, text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  pieces.push_back(text);
  return pieces;
}

std::vector<std::string_view> split_words(std::string_view text, std::string_view separators) {
  std::array<bool, 256> is_separator{};
  for (const unsigned char letter : separators) is_separator[letter] = true;
  const auto separates = [&](unsigned char letter) { return is_separator[letter]; };
  std::vector<std::string_view> words;
  for (const auto* end = text.begin();;) {
    const auto* begin = std::find_if_not(end, text.end(), separates);
    if (begin == text.end()) return words;
    end = std::find_if(begin, text.end(), separates);
    if (words.empty()) words.reserve(16);
    add_piece(words, {begin, end});
  }
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
  std::string result;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    if (i > 0) result += separator;
    result += pieces[i];
  }
  return result;
}

std::optional<int> parse_int(std::string_view text) { return parse_whole<int>(text); }

std::optional<std::uint64_t> parse_unsigned(std::string_view text, int base) {
  text = trim(text);
  if (base == 16 && (text.starts_with("0x") || text.starts_with("0X"))) text.remove_prefix(2);
  return parse_whole<std::uint64_t>(text, base);
}

std::optional<double> parse_double(std::string_view text) {
  const auto value = parse_whole<double>(text);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

std::vector<std::pair<int, int>> parse_number_ranges(std::string_view list, int highest) {
  std::vector<std::pair<int, int>> ranges;
  if (trim(list).empty()) return ranges;
  for (const auto item : split(list, ',')) {
    const auto dash = item.find('-');
    const auto first = parse_int(item.substr(0, dash));
    const auto last = dash == std::string_view::npos ? first : parse_int(item.substr(dash + 1));
    if (!first || !last || *first > *last) {
      throw InputError(fmt::format("{} is not a list such as 0,2,4-7", in_quotes(list)));
    }
    if (*last > highest) {
      throw InputError(fmt::format("{} goes past the limit of {}", in_quotes(list), highest));
    }
    ranges.emplace_back(*first, *last);
  }
  return ranges;
}

std::vector<int> parse_number_list(std::string_view list, int highest) {
  std::vector<int> numbers;
  for (const auto& [first, last] : parse_number_ranges(list, highest)) {
    check_limit(std::ssize(numbers) + last - first + 1, limits::ranks, "numbers in one list");
    for (int offset = 0; offset <= last - first; ++offset) numbers.push_back(first + offset);
  }
  return numbers;
}

std::string comma_list(const std::vector<int>& numbers) {
  std::vector<std::string> pieces;
  for (const int number : numbers) pieces.push_back(std::to_string(number));
  return join(pieces, ",");
}

std::string range_list(const std::vector<int>& numbers) {
  std::vector<std::string> pieces;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] - 1 == numbers[last]) ++last;
    pieces.push_back(first == last ? std::to_string(numbers[first])
                                   : fmt::format("{}-{}", numbers[first], numbers[last]));
  }
  return join(pieces, ",");
}

std::string figure(double value) {
  const double size = std::abs(value);
  std::string text = fmt::format("{:.{}f}", value, size < 0.1 ? 4 : size < 10 ? 2 : 1);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.back() == '.') text.pop_back();
  return text;
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string printable(std::string_view text) {
  const auto is_plain = [](char letter) { return letter >= ' ' && letter <= '~'; };
  if (std::ranges::all_of(text, is_plain)) return std::string(text);
  std::string result;
  utf8::replace_invalid(text.begin(), text.end(), std::back_inserter(result), '?');
  for (auto next = result.begin(); next != result.end();) {
    const auto first = next;
    if (is_unprintable(utf8::unchecked::next(next))) std::fill(first, next, '?');
  }
  return result;
}

int letters_in(std::string_view text) {
  return static_cast<int>(
      std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; }));
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t longest = 60;
  return "'" + printable(text.substr(0, longest)) + (text.size() > longest ? "...'" : "'");
}

std::optional<std::string> closest_word(std::string_view word,
                                        const std::vector<std::string>& choices) {
  const std::string typed = lower(word.substr(0, 64));
  std::optional<std::string> best;
  std::size_t least = std::max<std::size_t>(2, typed.size() / 3) + 1;
  for (const auto& choice : choices) {
    if (choice.size() >= typed.size() + least) continue;
    const std::size_t distance = edit_distance(typed, lower(choice));
    if (distance < least) {
      least = distance;
      best = choice;
    }
  }
  return best;
}

}  // namespace gputopo
