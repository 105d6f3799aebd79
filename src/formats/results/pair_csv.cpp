// A row for each pair, as sweeps of osu_bw are saved and as `report` writes it.

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/median.hpp"
#include "base/sizes.hpp"
#include "base/text.hpp"
#include "formats/csv/bandwidths.hpp"
#include "formats/native/released_sentences.hpp"
#include "formats/results/host_csv.hpp"
#include "formats/results/printed.hpp"
#include "formats/results/tools.hpp"
#include "gputopo/error.hpp"

namespace gputopo {
namespace {

constexpr std::size_t header_reach = 1 << 14;

struct PairSamples {
  int header = 0;  ///< The line of the header that they stand under.
  std::vector<double> values;
  std::vector<double> extremes;
  Outcome fault = Outcome::missing;
  std::optional<bool> peer_access;
};

struct PairGroup {
  PairTest test;
  std::map<std::pair<int, int>, PairSamples> pairs;
  Series sweep;
  Totals totals;
};

class PairGroups {
 public:
  explicit PairGroups(Reading& result) : result_(result) {}

  void add_pair(const PairRow& row, std::pair<int, int> pair, int header) {
    // A pair that comes again under another header belongs to another run.
    PairSamples* samples = &group(row.test(run_)).pairs[pair];
    if (samples->header != 0 && (samples->header != header || row.is_from_report())) {
      samples = &group(row.test(++run_)).pairs[pair];
    }
    samples->header = header;
    samples->peer_access = row.flag(PairField::peer_access);
    samples->fault = std::max(samples->fault, row.fault());
    const double divisor = row.unit().divisor * (row.is_sum() ? 2 : 1);
    if (row.is_sum()) result_.note("bidirectional figures are taken for sums, and halved");
    if (const auto value = row.figure(PairField::value, divisor)) samples->values.push_back(*value);
    for (const PairField field : {PairField::lowest, PairField::highest}) {
      if (const auto value = row.figure(field, divisor)) samples->extremes.push_back(*value);
    }
  }

  void add_sweep_point(const PairRow& row) {
    PairTest test = row.test(run_);
    const std::int64_t bytes = std::exchange(test.bytes, std::nullopt).value_or(0);
    test.shape = PairShape::sweep;
    Series& sweep = group(test).sweep;
    sweep.name = test.name;
    sweep.unit = test.unit;
    sweep.bytes.push_back(bytes);
    sweep.values.push_back(row.figure(PairField::value, row.unit().divisor));
    sweep.wrong_bytes = sweep.wrong_bytes || row.fault() == Outcome::wrong_bytes;
  }

  void add_total(const PairRow& row, int gpu) {
    PairTest test = row.test(run_);
    test.shape = PairShape::totals;
    Totals& totals = group(test).totals;
    totals.name = test.name;
    totals.gpus.push_back(gpu);
    totals.values.push_back(row.figure(PairField::value, row.unit().divisor));
  }

  /// Labels that hold no number are numbered as they come.
  std::optional<int> index_of(const PairRow& row, PairField kind, PairField end) {
    if (!row.is_from_report() || row[end].empty()) return row.index(end);
    if (row[end] == "host" && row.kind(kind, end) == EndKind::numa) return -1;  // node unknown
    auto& seen = labels_[{row.text(PairField::file), row.kind(kind, end)}];
    return row.index(end).value_or(seen.emplace(row[end], count_of(seen)).first->second);
  }

  const std::vector<PairGroup>& all() const { return groups_; }

 private:
  PairGroup& group(const PairTest& test) {
    const auto [found, added] = positions_.emplace(test, groups_.size());
    if (added) {
      result_.count_table();
      groups_.push_back({test});
    }
    return groups_[found->second];
  }

  Reading& result_;
  int run_ = 0;
  std::map<std::pair<std::string, EndKind>, std::map<std::string, int>> labels_;
  std::map<PairTest, std::size_t> positions_;
  std::vector<PairGroup> groups_;
};

Cell summary_of(const PairSamples& samples) {
  if (samples.fault != Outcome::missing || samples.values.empty()) return {samples.fault};
  Cell cell{Outcome::measured, median_of(samples.values)};
  cell.peer_access = samples.peer_access;
  std::vector<double> all = samples.extremes;
  all.insert(all.end(), samples.values.begin(), samples.values.end());
  if (all.size() > 1) {
    cell.lowest = std::ranges::min(all);
    cell.highest = std::ranges::max(all);
  }
  return cell;
}

MeasuredMatrix matrix_of(const PairGroup& group, Reading& result) {
  const PairTest& test = group.test;
  MeasuredMatrix matrix{.name = test.name,
                        .unit = test.unit,
                        .method = test.method,
                        .bytes = test.bytes,
                        .bidirectional = test.bidirectional,
                        .peer_access = test.peer_access,
                        .row_kind = test.row_kind,
                        .column_kind = test.column_kind};
  if (matrix.name.empty()) {
    matrix.name = test.unit == Unit::gbps ? "bandwidth" : "latency";
    if (test.bytes) matrix.name += ", " + format_size(*test.bytes);
    if (test.bidirectional) matrix.name += ", both ways";
    if (test.peer_access)
      matrix.name += *test.peer_access ? ", peer access on" : ", peer access off";
  }
  matrix.name += test.traits;
  if (!test.host.empty()) matrix.name += ", " + test.host;
  std::set<int> rows;
  std::set<int> columns;
  for (const auto& [pair, samples] : group.pairs) {
    matrix.peer_access = std::max(matrix.peer_access, samples.peer_access);
    rows.insert(pair.first);
    (test.row_kind == test.column_kind ? rows : columns).insert(pair.second);
  }
  if (test.row_kind == test.column_kind) columns = rows;
  result.count_cells(rows.size(), columns.size());
  for (const int column : columns) matrix.columns.push_back({column, test.host});
  for (const int row : rows) {
    matrix.rows.push_back({row, test.host});
    auto& line = matrix.cells.emplace_back();
    line.reserve(columns.size());
    for (const int column : columns) {
      const auto samples = group.pairs.find({row, column});
      line.push_back(samples == group.pairs.end() ? Cell{} : summary_of(samples->second));
    }
  }
  return matrix;
}

void add_csv_row(const PairRow& row, int header, PairGroups& groups, Reading& result) {
  if (row.is_of_hosts() && !(row[PairField::value].empty() && row[PairField::target_host].empty()))
    return add_host_row(row, result);
  const auto source = groups.index_of(row, PairField::source_kind, PairField::source);
  const auto target = groups.index_of(row, PairField::target_kind, PairField::target);
  const bool no_ends = row[PairField::source].empty() && row[PairField::target].empty();
  if (source && target) {
    if (count_of(row.row.cells) + row.row.blanks_after <=
        static_cast<int>(row.columns.positions.at(PairField::value))) {
      result.note(TroubleKind::unread,
                  fmt::format("line {} stops before its figure", row.row.line));
    }
    groups.add_pair(row, {*source, *target}, header);
  } else if (source && row[PairField::target_kind] == "all") {
    groups.add_total(row, *source);
  } else if (no_ends && !row[PairField::name].empty() && !row[PairField::size].empty()) {
    groups.add_sweep_point(row);
  } else if ((source || target) && !row[PairField::value].empty()) {
    row.refuse(source ? PairField::target : PairField::source, "a GPU; write its index, from 0");
  } else if (result.notes.size() < 10) {
    result.note(fmt::format("line {} names no pair, and is left out", row.row.line));
  }
}

// Takes a header and the rows under it.
void add_csv_section(const CsvTable& table, std::span<const CsvRow> rows, PairGroups& groups,
                     Reading& result) {
  const int header = rows[0].line;
  PairColumns columns = pair_columns(rows[0]).value_or(PairColumns{});
  check_size_heading(columns, header);
  rows = rows.subspan(rows.size() > 1 && columns.take_units(rows[1]) ? 2 : 1);
  if (!rows.empty() && &rows.back() == &table.rows.back() &&
      rows.back().cells.size() == columns.positions.at(PairField::value) + 1) {
    std::vector<std::string_view> figures;
    for (const CsvRow& row : rows) figures.push_back(columns.cell(row, PairField::value));
    if (table.may_end_in_cut_figure(figures)) result.note(cut_figure_note);
  }
  find_host_columns(columns, rows);
  const auto splitting = splitting_columns(table, columns, rows);
  for (const CsvRow& row : rows)
    add_csv_row({table, columns, row, splitting}, header, groups, result);
}

bool has_pair_header(const CsvTable& table) {
  // Words with spaces between them may be any tool's prose.
  return std::ranges::any_of(table.rows, [&](const CsvRow& row) {
    return (table.separator != ' ' || &row == table.rows.data()) && pair_columns(row);
  });
}

// The header tells the separator better than rows that are mostly words.
std::optional<char> separator_of_header(std::string_view text) {
  const std::string_view start = text.substr(0, header_reach);
  for (const char separator : {',', ';', '\t'}) {
    if (has(start, separator) && has_pair_header(parse_csv(start, separator))) return separator;
  }
  return std::nullopt;
}

}  // namespace

// Without separators or Markdown's bars, only the first row can be a header.
bool looks_like_pair_csv(std::string_view text) {
  constexpr std::size_t first_rows = 512;
  if (separator_of_header(text)) return true;
  const std::string_view start = text.substr(0, header_reach);
  return has_pair_header(pasted_table(has(start, '|') ? start : trim(start).substr(0, first_rows)));
}

Measurement read_pair_csv(std::string_view text) {
  const std::optional<char> separator = separator_of_header(text);
  const CsvTable table = separator ? parse_csv(text, *separator) : pasted_table(text);
  Reading result;
  PairGroups groups(result);
  const auto is_header = [](const CsvRow& row) { return pair_columns(row).has_value(); };
  for (auto header = std::ranges::find_if(table.rows, is_header); header != table.rows.end();) {
    const auto next = std::find_if(header + 1, table.rows.end(), is_header);
    add_csv_section(table, std::span(header, next), groups, result);
    header = next;
  }
  for (const PairGroup& group : groups.all()) {
    switch (group.test.shape) {
      case PairShape::matrix: result.matrices.push_back(matrix_of(group, result)); break;
      case PairShape::sweep: result.series.push_back(group.sweep); break;
      case PairShape::totals: result.totals.push_back(group.totals); break;
    }
  }
  mark_series_of_matrices(result);
  return finished(std::move(result), "a row for each pair, under the header");
}

}  // namespace gputopo
