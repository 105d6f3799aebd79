#include "formats/text/paste.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "base/allowance.hpp"
#include "base/collections.hpp"
#include "base/text.hpp"

namespace gputopo {
namespace {

constexpr std::string_view blanks = " \t";
constexpr std::string_view spaces = " ";
constexpr auto nowhere = std::string_view::npos;

// No mark or name is longer, and a line of marks must not be scanned to its end for each.
std::string_view first_word(std::string_view text) {
  return text.substr(0, find_any(text.substr(0, 256), blanks));
}

std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (auto at = text.find(from); at != nowhere; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

// The ESC byte, and what web pages, pagers, string literals and syslog make of it.
constexpr std::array<std::string_view, 6> escape_spellings{"\x1b",  "\xef\xbf\xbd", "^[",
                                                           "\\x1b", "\\u001b",      "#033"};

// As string literals and syslog write them.
std::string with_real_tabs(std::string line) {
  for (const std::string_view tab : {"\\t", "#011"}) {
    if (contains(line, tab)) line = replaced(line, tab, "\t");
  }
  return line;
}

// `03:04:05`, `03:04:05,123` or `2024-01-02T03:04:05.6Z`, but not a PCI address.
bool is_time(std::string_view word) {
  constexpr std::string_view in_times = "0123456789:.,-+/TZ";
  if (!is_made_of(word, in_times)) return false;
  const auto colon = word.find(':');
  if (colon == nowhere || colon == 0 || word.size() < colon + 6) return false;
  const bool hour_fits = colon <= 2 || word[colon - 3] == 'T' || word[colon - 3] == '-';
  return hour_fits && skip_any(word, decimal_digits, colon + 1) == colon + 3 &&
         word[colon + 3] == ':';
}

// The length of a time, with the date in front of it.
std::size_t timestamp_length(std::string_view text) {
  static constexpr std::array<std::string_view, 12> months{
      "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};
  constexpr std::string_view in_dates = "0123456789-/";
  const std::string_view word = first_word(text);
  std::size_t at = 0;
  if (word.size() == 3 && has(months, word)) {
    at =
        skip_any(text, spaces, skip_any(text, decimal_digits, skip_any(text, spaces, word.size())));
  } else if (word.size() >= 4 && is_made_of(word.substr(1), in_dates)) {
    at = skip_any(text, spaces, word.size());
  }
  const std::string_view time = first_word(text.substr(at));
  return is_time(time) ? at + time.size() : 0;
}

// `[1,0]<stdout>:`, `[pod/name]`, `[rank0]:` or `(Worker pid=1)`.
std::size_t tag_length(std::string_view text) {
  if (!text.starts_with('[') && !text.starts_with('(')) return 0;
  std::size_t end = text.substr(0, 200).find(text[0] == '[' ? ']' : ')');
  if (end == nowhere || end == 1) return 0;
  const std::string_view inside = text.substr(1, end++ - 1);
  if (text[0] == '(' && !contains(inside, "pid=")) return 0;
  if (inside.find_first_of("{[\"") != nowhere) return 0;  // JSON
  const bool title = text[0] == '[' && end == text.size() && contains(inside, " ");
  if (title && !contains(inside, ":")) return 0;
  if (text.substr(end).starts_with("<stdout>") || text.substr(end).starts_with("<stderr>")) {
    end += 8;
  }
  return end + (text.substr(end).starts_with(':') ? 1 : 0);
}

// The length of one mark of a quote, a launcher or a logger. Some count only after another.
std::size_t mark_length(std::string_view text, bool follows_mark) {
  static constexpr std::array<std::string_view, 6> levels{"INFO",  "DEBUG", "WARNING",
                                                          "ERROR", "WARN",  "stdout"};
  if (text.starts_with('>')) return 1;
  if (text.starts_with("stdout F")) return 8;  // a container runtime's log
  if (const auto length = std::max(tag_length(text), timestamp_length(text))) return length;
  const std::string_view word = first_word(text);
  const std::string_view after = text.substr(skip_any(text, blanks, word.size()));
  const bool labels = word.size() > 1 && word.ends_with(':');
  if (labels && skip_any(word, decimal_digits) == word.size() - 1)
    return word.size();  // srun --label
  if (has(levels, word.substr(0, word.size() - (labels ? 1 : 0)))) {
    return follows_mark || timestamp_length(after) > 0 || tag_length(after) > 0 ? word.size() : 0;
  }
  if (!follows_mark) return 0;
  if (word == "-" || word.ends_with("]:") || (word.ends_with(']') && contains(word, ":"))) {
    return word.starts_with("GPU[") ? 0 : word.size();
  }
  // syslog: `host program[12]:`
  const std::string_view second = first_word(after);
  return second.ends_with("]:") && !second.starts_with("GPU[")
             ? text.size() - after.size() + second.size()
             : 0;
}

void strip_marks(std::string& line) {
  std::string_view rest = line;
  constexpr int most_marks = 32;
  for (int marks = 0; marks < most_marks; ++marks) {
    const std::string_view text = rest.substr(skip_any(rest, blanks));
    const std::size_t length = mark_length(text, marks > 0);
    if (length == 0) break;
    rest = text.substr(length);
    if (rest.starts_with(' ')) rest.remove_prefix(1);
  }
  line.erase(0, line.size() - rest.size());
}

// The name of a host, pod or container at the start of a line, with its `:` or ` |`.
std::string_view sender_of(std::string_view line) {
  line.remove_prefix(skip_any(line, spaces));
  if (line.empty() || line[0] < 'a' || line[0] > 'z') return {};
  const std::string_view word = first_word(line);
  const std::size_t next = skip_any(line, spaces, word.size());
  return line.substr(next).starts_with('|') ? line.substr(0, next + 1) : word;
}

// Such a name has no form of its own, so it is known by its repeats. Gives whether any went.
bool strip_senders(std::vector<PastedLine>& lines) {
  std::unordered_map<std::string_view, int> repeats;
  std::vector<const int*> counts(lines.size());  // the keys do not outlast the first change
  int filled = 0;
  for (std::size_t at = 0; at < lines.size(); ++at) {
    filled += trim(lines[at].text).empty() ? 0 : 1;
    if (const auto sender = sender_of(lines[at].text); !sender.empty())
      counts[at] = &++repeats[sender];
  }
  bool stripped = false;
  for (std::size_t at = 0; at < lines.size(); ++at) {
    if (!counts[at]) continue;
    PastedLine& line = lines[at];
    const std::string_view sender = sender_of(line.text);
    const int count = *counts[at];
    const bool marked = sender.ends_with(':') || sender.ends_with('|');
    const bool pod = std::ranges::count(sender, '-') >= 2 && count >= 6;
    if (count < 3 || !(marked || pod || count * 5 >= filled * 4)) continue;
    const std::size_t end = skip_any(line.text, spaces) + sender.size();
    line.text.erase(0, end + (end < line.text.size() && line.text[end] == ' ' ? 1 : 0));
    strip_marks(line.text);
    stripped = true;
  }
  return stripped;
}

// `**GPU0**`, but not a row of stars.
void strip_bold(std::string& line) {
  if (!contains(line, "**") || contains(line, "***")) return;
  std::string plain = replaced(line, "**", "");
  if ((line.size() - plain.size()) % 4 == 0) line = std::move(plain);
}

std::string without_markdown(std::string line) {
  constexpr std::string_view in_rules = "|+-=: ";
  strip_bold(line);
  std::string_view body = trim(line);
  if (body.starts_with("```") || body.starts_with("~~~")) {
    // A fence has at most a language after it; anything more is the block's first line.
    if (!has_any_of(trim(body.substr(3)), blanks)) return {};
  }
  if (body.starts_with('|') || body.starts_with("+-")) {
    if (is_made_of(body, in_rules)) return {};
    line = replaced(body.substr(1, body.size() - (body.ends_with('|') ? 2 : 1)), "|", "\t");
  }
  std::erase(line, '`');
  return line;
}

// By any of the signs that set off the cells of a table.
std::int64_t count_words(std::string_view text) {
  constexpr std::string_view separators = " \t\n,;|\"'*";
  std::int64_t words = 0;
  bool in_word = false;
  for (const char letter : text) {
    words += static_cast<int>(!in_word & !is_one_of(letter, separators));
    in_word = !is_one_of(letter, separators);
  }
  return words;
}

// Takes a line and its end from the front of `rest`.
std::string_view take_line(std::string_view& rest) {
  const std::string_view line = rest.substr(0, rest.find('\n'));
  rest.remove_prefix(std::min(line.size() + 1, rest.size()));
  return line;
}

// Gives how many there were.
int skip_blank_lines(std::string_view& rest) {
  const std::string_view run = rest.substr(0, skip_any(rest, white_space));
  rest.remove_prefix(run.rfind('\n') + 1);
  return static_cast<int>(std::ranges::count(run, '\n'));
}

void add_line(std::vector<PastedLine>& lines, int number, std::string_view text) {
  if (trim(text).empty() && !lines.empty() && trim(lines.back().text).empty()) return;
  check_limit(count_of(lines) + 1, limits::items, "lines of pasted text");
  lines.push_back({number, with_real_tabs(without_colours(text))});
  strip_marks(lines.back().text);
}

}  // namespace

std::string without_colours(std::string_view line) {
  constexpr std::string_view parameters = "0123456789;?";
  std::string result;
  for (auto at = line.find('['); at != nowhere; at = line.find('[')) {
    result += line.substr(0, at);
    line.remove_prefix(at);
    const std::size_t last = skip_any(line, parameters, 1);
    const char command = last < line.size() ? line[last] : '\0';
    const bool control = result.ends_with('\x1b') && command >= '@' && command <= '~';
    const bool colour = command == 'm' && (last > 1 || result.ends_with("^["));
    line.remove_prefix(control || colour ? last + 1 : 1);
    if (!control && !colour) {
      result += '[';
      continue;
    }
    const auto* escape =
        std::ranges::find_if(escape_spellings, [&](auto each) { return result.ends_with(each); });
    if (escape != escape_spellings.end()) result.resize(result.size() - escape->size());
  }
  return result.append(line);
}

const std::vector<PastedLine>& SourceText::lines() const {
  if (refusal_) std::rethrow_exception(refusal_);
  try {
    if (!lines_) lines_ = pasted_lines(text_);
  } catch (const InputError&) {
    refusal_ = std::current_exception();
    throw;
  }
  return *lines_;
}

void pad_to_line(std::string& text, int& ended, int number) {
  const int missing = std::max(number - 1 - ended, 0);
  text.append(missing, '\n');
  ended += missing;
}

std::vector<PastedLine> pasted_lines(std::string_view normalised_text) {
  Allowance words(limits::words, "words of pasted text");
  std::vector<PastedLine> lines;
  int number = 0;
  for (std::string_view rest = normalised_text; !rest.empty() || lines.empty();) {
    const std::string_view given = take_line(rest);
    ++number;
    // A string literal or a JSON log holds a whole table on one line.
    const bool literal = contains(given, "\\n") && contains(given, "\\t");
    const std::string unfolded = literal ? replaced(given, "\\n", "\n") : "";
    std::string_view pieces = literal ? std::string_view(unfolded) : given;
    do {
      const std::size_t before = lines.size();
      add_line(lines, number, take_line(pieces));
      if (lines.size() > before) words.spend(count_words(lines.back().text));
    } while (!pieces.empty());
    if (trim(given).empty()) number += skip_blank_lines(rest);
  }
  for (int layer = 0; layer < 3 && strip_senders(lines);) ++layer;
  for (PastedLine& line : lines) line.text = without_markdown(std::move(line.text));
  constexpr std::string_view closers = " \t\n`|\"')";
  lines.back().unended = !normalised_text.empty() && !is_one_of(normalised_text.back(), closers);
  return lines;
}

}  // namespace gputopo
