#include "formats/results/printed.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <set>
#include <tuple>

#include "base/text.hpp"
#include "formats/csv/csv.hpp"
#include "formats/text/paste.hpp"
#include "gputopo/error.hpp"

namespace gputopo {
namespace {

std::optional<std::size_t> decimals_of(std::string_view word) {
  if (!parse_double(word)) return std::nullopt;
  const auto point = word.find('.');
  return point == std::string_view::npos ? 0 : word.size() - point - 1;
}

// The numbers above the columns, after a corner such as `D\D`.
std::vector<End> numbered_columns(const PrintedLine& line) {
  std::vector<End> columns;
  for (const std::string& word : line.words) {
    const auto index = label_number(word);
    if (!index && &word == line.words.data()) continue;
    if (!index || *index < 0 || (!columns.empty() && *index <= columns.back().index)) return {};
    columns.push_back({*index});
  }
  check_end_count(columns.size());
  return columns;
}

// Tools print a column with fixed decimals, so the line above shows what a whole figure is like.
// Under a header of numbers, the row's other figures do.
void drop_cut_figure(std::vector<PrintedLine>& lines) {
  if (lines.size() < 2) return;
  auto& last = lines.back().words;
  const PrintedLine& above = lines[lines.size() - 2];
  if (last.size() < 2) return;
  std::optional<std::size_t> usual;
  if (!numbered_columns(above).empty()) {
    for (const std::string& word : last) usual = std::max(usual, decimals_of(word));
  } else if (last.size() <= above.words.size()) {
    usual = decimals_of(above.words[last.size() - 1]);
    if (!usual) usual = decimals_of(last[last.size() - 2]);
  }
  const auto own = decimals_of(last.back());
  if (own && usual && *own < *usual) last.pop_back();
}

// Tools print a table with fixed decimals. A cut through the last column takes them from its
// longest figures, which leaves those as long as any.
class DecimalsSeen {
 public:
  void add(std::span<const std::string> row) {
    for (const std::string& word : row) {
      const auto decimals = decimals_of(word);
      if (decimals && &word == &row.back()) last_.emplace(word.size(), *decimals);
      if (decimals && &word != &row.back()) others_.insert(*decimals);
    }
  }
  bool last_column_is_cut() const {
    if (others_.size() != 1 || last_.empty()) return false;
    return last_.lower_bound({last_.rbegin()->first, 0})->second < *others_.begin();
  }

 private:
  std::set<std::size_t> others_;
  std::set<std::pair<std::size_t, std::size_t>> last_;  // length, then decimals
};

// Stops where the row numbers start again. Steps over a few stray lines, such as warnings.
std::map<int, std::vector<Cell>> numbered_rows(std::span<const PrintedLine> lines,
                                               std::size_t width) {
  std::map<int, std::vector<Cell>> rows;
  DecimalsSeen decimals;
  int strays = 0;
  for (const PrintedLine& line : lines) {
    const auto index = parse_int(line.words[0]);
    const auto cells = printed_cells(std::span(line.words).subspan(1));
    if (index && !cells) refuse_unbounded_figures(line);
    if (!index || !cells) {
      const bool title = mentions_any(line.text, {"GB/s", "(us)", "(ns)", "Inter-Device"});
      if (title || !numbered_columns(line).empty() || ++strays > 3) break;
      continue;
    }
    if (!rows.empty() && *index <= rows.rbegin()->first) break;
    if (cells->size() == width) {
      rows[*index] = *cells;
      decimals.add(std::span(line.words).subspan(1));
    }
    check_end_count(rows.size());
    strays = 0;
  }
  if (rows.size() > 1 && decimals.last_column_is_cut()) {
    throw InputError(
        fmt::format("line {}: the table's last column lacks digits, so its lines are cut or "
                    "wrapped; give them whole",
                    lines[0].number));
  }
  return rows;
}

MeasuredMatrix block_of(const MeasuredMatrix& table, const std::vector<EndKind>& kinds,
                        EndKind from, EndKind to) {
  MeasuredMatrix block{.unit = table.unit,
                       .method = table.method,
                       .bytes = table.bytes,
                       .bidirectional = table.bidirectional,
                       .row_kind = from,
                       .column_kind = to};
  for (std::size_t row = 0; row < kinds.size(); ++row) {
    if (kinds[row] == to) block.columns.push_back(table.columns[row]);
    if (kinds[row] != from) continue;
    block.rows.push_back(table.rows[row]);
    auto& cells = block.cells.emplace_back();
    for (std::size_t column = 0; column < kinds.size(); ++column) {
      if (kinds[column] == to) cells.push_back(table.cells[row][column]);
    }
  }
  return block;
}

bool holds_a_result(const MeasuredMatrix& matrix) {
  return std::ranges::any_of(matrix.cells, [](const auto& row) {
    return std::ranges::any_of(row, [](auto& cell) { return cell.outcome != Outcome::missing; });
  });
}

std::string test_of(const auto& item) { return item.name; }
auto test_of(const MeasuredMatrix& matrix) {
  return std::tuple(matrix.name, matrix.method, matrix.bytes);
}

template <typename Named>
void number_repeats(std::vector<Named>& items) {
  std::map<decltype(test_of(items.front())), int> seen;
  for (Named& item : items) {
    if (const int run = ++seen[test_of(item)]; run > 1) item.name += fmt::format(", run {}", run);
  }
}

}  // namespace

std::string PrintedLine::after(std::string_view piece) const {
  const auto at = text.find(piece);
  return at == std::string::npos ? "" : std::string(trim(text.substr(at + piece.size())));
}

std::vector<PrintedLine> printed_lines(std::string_view text) {
  const std::vector<PastedLine> all = pasted_lines(text);
  std::vector<PrintedLine> lines;
  lines.reserve(all.size());
  for (const PastedLine& pasted : all) {
    PrintedLine line{pasted.number};
    for (const std::string_view word : split_words(pasted.text)) {
      if (word != "|" && word != "│") line.words.emplace_back(word);
    }
    line.text = join(line.words, " ");
    if (!line.words.empty()) lines.push_back(std::move(line));
  }
  if (!text.empty() && text.back() > ' ') drop_cut_figure(lines);
  return lines;
}

bool mentions_any(std::string_view text, std::initializer_list<std::string_view> marks) {
  return std::ranges::any_of(marks, [&](auto mark) { return contains(text, mark); });
}

void refuse_narrow_table(int line) {
  throw InputError(
      fmt::format("line {}: the table has more rows than columns, so its lines are cut or wrapped; "
                  "give them whole",
                  line));
}

std::optional<Cell> printed_cell(std::string_view word) {
  if (const auto value = parse_double(word)) {
    return *value != 0 ? Cell{Outcome::measured, value} : Cell{};
  }
  const std::string name = lower(word);
  if (name == "fail") return Cell{.outcome = Outcome::wrong_bytes, .detail = "validation failed"};
  if (name == "pass" || is_absent_mark(name)) return Cell{};
  return std::nullopt;
}

void refuse_unbounded_figures(const PrintedLine& line) {
  for (const std::string& word : line.words) {
    double value = 0;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
    if (end != word.data() + word.size() || (error == std::errc{} && std::isfinite(value)))
      continue;
    throw InputError(
        fmt::format("line {} has the figure {}, which cannot be right; mend or remove it",
                    line.number, in_quotes(word)));
  }
}

std::optional<std::vector<Cell>> printed_cells(std::span<const std::string> words) {
  std::vector<Cell> cells;
  for (const std::string& word : words) {
    const auto cell = printed_cell(word);
    if (!cell) return std::nullopt;
    cells.push_back(*cell);
  }
  return cells;
}

std::optional<MeasuredMatrix> read_numbered_table(std::span<const PrintedLine> lines,
                                                  const std::string& name, bool square,
                                                  Reading& result) {
  MeasuredMatrix table{name};
  if (!lines.empty()) table.columns = numbered_columns(lines[0]);
  std::map<int, std::vector<Cell>> rows;
  if (!table.columns.empty()) rows = numbered_rows(lines.subspan(1), table.columns.size());
  if (rows.empty()) {
    result.note(TroubleKind::unread, fmt::format("{}: the table has no whole row", name));
    return std::nullopt;
  }
  if (square && rows.rbegin()->first > table.columns.back().index)
    refuse_narrow_table(lines[0].number);
  table.rows = table.columns;
  if (!square) table.rows.assign(1, End{rows.begin()->first});
  result.count_table();
  result.count_cells(table.rows.size(), table.columns.size());
  std::vector<int> lost;
  for (const End& end : table.rows) {
    if (!rows.contains(end.index)) lost.push_back(end.index);
    table.cells.push_back(rows[end.index]);
    table.cells.back().resize(table.columns.size(), Cell{.detail = "cut off in the file"});
  }
  if (!lost.empty()) {
    result.note(TroubleKind::unread,
                fmt::format("{}: the table at line {} is cut short, and lacks row {}", name,
                            lines[0].number, range_list(lost)));
  }
  return table;
}

void scale_cells(MeasuredMatrix& matrix, double factor) {
  for (auto& row : matrix.cells) {
    for (Cell& cell : row) {
      if (cell.value) *cell.value *= factor;
    }
  }
}

void transpose(MeasuredMatrix& matrix) {
  std::vector<std::vector<Cell>> turned(matrix.columns.size());
  for (const auto& row : matrix.cells) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      turned[column].push_back(row[column]);
    }
  }
  matrix.cells = std::move(turned);
  std::swap(matrix.rows, matrix.columns);
  std::swap(matrix.row_kind, matrix.column_kind);
}

void describe_gpus(MeasuredMatrix& matrix, const std::vector<End>& gpus) {
  const auto describe = [&](std::vector<End>& ends) {
    for (End& end : ends) {
      const auto listed = std::ranges::find(gpus, end.index, &End::index);
      if (listed != gpus.end()) end = *listed;
    }
  };
  if (matrix.row_kind == EndKind::gpu) describe(matrix.rows);
  if (matrix.column_kind == EndKind::gpu) describe(matrix.columns);
}

void list_gpu(std::vector<End>& gpus, End gpu) {
  if (std::ranges::find(gpus, gpu.index, &End::index) != gpus.end()) gpus.clear();
  gpus.push_back(std::move(gpu));
  check_end_count(gpus.size());
}

void add_by_kind(const MeasuredMatrix& table, const std::vector<EndKind>& kinds, Reading& result) {
  const auto word = [](EndKind kind) { return kind == EndKind::gpu ? "GPU" : "host"; };
  constexpr auto gpu = EndKind::gpu;
  constexpr auto host = EndKind::numa;
  for (const auto& [from, to] : {std::pair{gpu, gpu}, {host, gpu}, {gpu, host}, {host, host}}) {
    MeasuredMatrix block = block_of(table, kinds, from, to);
    block.name = fmt::format("{} to {}, {}", word(from), word(to), table.name);
    if (holds_a_result(block)) result.matrices.push_back(std::move(block));
  }
}

bool shows_a_fault(const Measurement& result) {
  return std::ranges::any_of(result.series, &Series::wrong_bytes) ||
         result.has_trouble(TroubleKind::wrong_data) || result.has_trouble(TroubleKind::run_failed);
}

Measurement finished(Measurement result, std::string_view wanted) {
  if (result.matrices.empty() && result.series.empty() && result.totals.empty() &&
      result.runs.empty() && !shows_a_fault(result)) {
    const std::string reason = result.notes.empty() ? "" : " (" + printable(result.notes[0]) + ")";
    throw NoResult(fmt::format("this {} holds no result to draw{}; give {}",
                               result.tool.empty() ? "file" : result.tool + " output", reason,
                               wanted));
  }
  number_repeats(result.matrices);
  number_repeats(result.series);
  number_repeats(result.totals);
  const auto rank = [](const MeasuredMatrix& each) {
    const bool host = each.row_kind == EndKind::numa || each.column_kind == EndKind::numa;
    return std::tuple(each.unit, host, each.concurrent, each.bidirectional,
                      !each.peer_access.value_or(true));
  };
  std::ranges::stable_sort(result.matrices, {}, rank);
  return result;
}

}  // namespace gputopo
