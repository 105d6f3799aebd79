#include "util/csv.hpp"

#include <algorithm>
#include <cctype>
#include <limits>

#include "util/text.hpp"

namespace gputopo {
namespace {

bool is_device_word(std::string_view word) {
  const std::string name = lower(word);
  return name == "gpu" || name == "gcd" || name == "device" || name == "rank";
}

// Takes a quoted cell's text from the front of `rest`. A quote that does not close where the cell
// ends is plain text.
std::optional<std::string> take_quoted(std::string_view& rest, std::string_view ends) {
  if (!rest.starts_with('"')) return std::nullopt;
  std::string cell;
  for (std::size_t at = 1; at < rest.size(); ++at) {
    if (rest[at] == '"' && rest.substr(++at, 1) != "\"") {
      if (at < rest.size() && rest[at] != ' ' && !has(ends, rest[at])) return std::nullopt;
      rest.remove_prefix(at);
      return cell;
    }
    cell += rest[at];
  }
  return std::nullopt;
}

// Takes one row and its line end from the front of `rest`.
std::vector<std::string> take_cells(std::string_view& rest, char separator) {
  const bool spaced = separator == ' ';
  const std::string ends = spaced ? " \t\n" : std::string{separator, '\n'};
  std::vector<std::string> cells;
  for (bool more = true; more;) {
    rest.remove_prefix(std::min(rest.find_first_not_of(spaced ? " \t" : " "), rest.size()));
    const auto quoted = take_quoted(rest, ends);
    const std::size_t end = spaced && quoted ? 0 : std::min(rest.find_first_of(ends), rest.size());
    const std::string cell(trim(quoted.value_or("") + std::string(rest.substr(0, end))));
    if (spaced && !cells.empty() && is_device_word(cells.back()) && parse_int(cell)) {
      cells.back() += " " + cell;  // `GPU 0` is one label
    } else {
      cells.push_back(cell);
    }
    more = end < rest.size() && rest[end] != '\n';
    rest.remove_prefix(std::min(end + 1, rest.size()));
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

std::vector<CsvRow> split_rows(std::string_view text, char separator) {
  std::vector<CsvRow> rows;
  for (int line = 1; !text.empty();) {
    const std::string_view before = text;
    CsvRow row{line, take_cells(text, separator)};
    line += static_cast<int>(std::count(before.data(), text.data(), '\n'));
    if (!row.cells.empty() && !row.cells.front().starts_with("sep="))
      rows.push_back(std::move(row));
  }
  return rows;
}

bool is_figure(std::string_view cell) {
  if (cell.empty() || std::isdigit(static_cast<unsigned char>(cell.back())) == 0) return false;
  return cell.find_first_not_of("0123456789+-.,eE") == std::string_view::npos;
}

// The right separator yields the most rows that are mainly figures, and the most figures in them.
char find_separator(std::string_view text) {
  text = text.substr(0, 1 << 16);
  const std::string_view first = text.substr(text.starts_with('"') ? 1 : 0);
  if (first.starts_with("sep=") && first.size() > 4 && first[4] != '\n') return first[4];
  char best = ',';
  std::ptrdiff_t most = 0;
  for (const char separator : {'\t', ';', ' ', ','}) {
    std::ptrdiff_t score = 0;
    for (const CsvRow& row : split_rows(text, separator)) {
      const auto figures = std::ranges::count_if(row.cells, is_figure);
      if (row.cells.size() > 1 && 3 * figures >= count_of(row.cells)) score += figures;
    }
    if (score > most) best = separator;
    most = std::max(most, score);
  }
  return best;
}

// Such as `1,234` or `12,345,678`.
bool is_grouped(std::string_view digits, char mark) {
  const auto groups = split(digits.substr(digits.starts_with('-') ? 1 : 0), mark);
  const std::string_view lead = groups.front();
  return !lead.empty() && lead.size() <= 3 && lead.front() != '0' &&
         std::all_of(groups.begin() + 1, groups.end(),
                     [](auto group) { return group.size() == 3; });
}

// A mark is the decimal one if some figure cannot be using it for thousands.
char find_decimal_mark(const CsvTable& table) {
  int points = 0;
  int commas = 0;
  for (const CsvRow& row : table.rows) {
    for (const std::string& cell : row.cells) {
      const auto last = cell.find_last_of(".,");
      if (last == std::string::npos || !is_figure(cell)) continue;
      const bool comma = cell[last] == ',';
      if (cell.find(cell[last]) != last) continue;  // a date, or millions
      if (!is_grouped(cell, cell[last])) ++(comma ? commas : points);
    }
  }
  if (points + commas > 0) return commas > points ? ',' : '.';
  return table.separator == ',' ? '.' : '\0';
}

void drop_empty_left_columns(std::vector<CsvRow>& rows) {
  auto empty = std::numeric_limits<std::ptrdiff_t>::max();
  for (const CsvRow& row : rows) {
    const auto first = std::ranges::find_if(row.cells, [](auto& cell) { return !cell.empty(); });
    empty = std::min(empty, first - row.cells.begin());
  }
  for (CsvRow& row : rows) row.cells.erase(row.cells.begin(), row.cells.begin() + empty);
}

}  // namespace

std::optional<double> CsvTable::number(std::string_view cell) const {
  if (cell.find_first_of(".,") == std::string_view::npos) return parse_double(cell);
  char mark = decimal_mark;
  if (mark == 0) {
    // Spreadsheets use semicolons where the comma is the decimal mark.
    if (contains(cell, ",") && separator != ';') return std::nullopt;
    mark = contains(cell, ",") ? ',' : '.';
  }
  const char thousands = mark == '.' ? ',' : '.';
  std::string text(cell);
  if (has(text, thousands) && !is_grouped(cell.substr(0, cell.find(mark)), thousands)) {
    return std::nullopt;
  }
  std::erase(text, thousands);
  std::ranges::replace(text, mark, '.');
  return parse_double(text);
}

CsvTable parse_csv(std::string_view text) { return parse_csv(text, find_separator(text)); }

CsvTable parse_csv(std::string_view text, char separator) {
  CsvTable table{separator};
  table.rows = split_rows(text, table.separator);
  drop_empty_left_columns(table.rows);
  table.decimal_mark = find_decimal_mark(table);
  return table;
}

std::optional<int> label_number(std::string_view label) {
  label = trim(label.substr(0, label.find('(')));
  if (label.ends_with(']')) label.remove_suffix(1);
  const auto digits = label.find_first_of("0123456789");
  if (digits == std::string_view::npos) return std::nullopt;
  const std::string_view prefix = label.substr(0, digits);
  const std::string word = lower(prefix.substr(0, prefix.find_first_of(" _:-#[")));
  const bool known = is_device_word(word) || word == "cuda" || word == "card" || word == "g";
  return prefix.empty() || known ? parse_int(label.substr(digits)) : std::nullopt;
}

}  // namespace gputopo
