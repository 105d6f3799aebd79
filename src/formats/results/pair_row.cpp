#include "formats/results/pair_row.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <tuple>

#include "base/allowance.hpp"
#include "base/sizes.hpp"
#include "base/text.hpp"
#include "gputopo/error.hpp"

namespace gputopo {
namespace {

std::string_view cell_at(const CsvRow& row, std::size_t at) {
  return at < row.cells.size() ? std::string_view(row.cells[at]) : std::string_view();
}

/// Rows that nothing has told apart so far.
using AlikeRows = std::vector<std::vector<const CsvRow*>>;

// Leaves out the rows that have no like.
AlikeRows repeated_rows(const CsvTable& table, const PairColumns& columns,
                        std::span<const CsvRow> rows) {
  std::map<PairTest, std::size_t> tests;
  std::vector<std::tuple<std::size_t, int, int, const CsvRow*>> keyed;
  std::map<std::array<std::string_view, 4>, int> host_ends;
  for (const CsvRow& each : rows) {
    const PairRow row{table, columns, each};
    const auto number = [&](PairField host, PairField nic, PairField gpu) -> std::optional<int> {
      if (!row.is_of_hosts()) return row.index(gpu);
      const std::array end{row[host], row[nic], row[gpu], row[PairField::nic]};
      return host_ends.try_emplace(end, -1 - count_of(host_ends)).first->second;
    };
    const auto source = number(PairField::source_host, PairField::source_nic, PairField::source);
    const auto target = number(PairField::target_host, PairField::target_nic, PairField::target);
    if (!source || !target) continue;
    keyed.emplace_back(tests.try_emplace(row.test(0), tests.size()).first->second, *source, *target,
                       &each);
  }
  std::sort(keyed.begin(), keyed.end());
  AlikeRows alike;
  for (std::size_t from = 0, to = 0; from < keyed.size(); from = to) {
    const auto same = [&](const auto& a, const auto& b) {
      return get<0>(a) == get<0>(b) && get<1>(a) == get<1>(b) && get<2>(a) == get<2>(b);
    };
    while (to < keyed.size() && same(keyed[from], keyed[to])) ++to;
    if (to - from < 2) continue;
    alike.emplace_back();
    for (std::size_t at = from; at < to; ++at) alike.back().push_back(get<3>(keyed[at]));
  }
  return alike;
}

// Says whether that parted any rows.
bool part_by_column(AlikeRows& alike, std::size_t column) {
  AlikeRows parted;
  for (const auto& rows : alike) {
    std::map<std::string_view, std::vector<const CsvRow*>> by_cell;
    for (const CsvRow* row : rows) by_cell[cell_at(*row, column)].push_back(row);
    for (auto& [cell, part] : by_cell) parted.push_back(std::move(part));
  }
  std::swap(alike, parted);
  return alike.size() > parted.size();
}

}  // namespace

bool PairRow::is_from_report() const {
  return columns.positions.contains(PairField::file) &&
         columns.positions.contains(PairField::source_kind);
}

bool PairRow::is_of_hosts() const {
  const std::string_view from = (*this)[PairField::source_host];
  const std::string_view to = (*this)[PairField::target_host];
  if (from.empty() && to.empty()) return false;
  return from != to || !index(PairField::source) || !index(PairField::target);
}

void PairRow::refuse(PairField field, std::string_view wanted) const {
  throw InputError(
      fmt::format("line {}: {} is not {}", row.line, in_quotes((*this)[field]), wanted));
}

// `report` puts an apostrophe before text that a spreadsheet would run.
std::string PairRow::text(PairField field) const {
  const std::string_view cell = (*this)[field];
  return std::string(cell.substr(cell.starts_with('\'') ? 1 : 0));
}

std::optional<bool> PairRow::flag(PairField field) const {
  const std::string word = lower((*this)[field]);
  for (const std::string_view yes : {"true", "yes", "y", "1", "on", "enabled"}) {
    if (word == yes) return true;
  }
  for (const std::string_view no : {"false", "no", "n", "0", "off", "disabled"}) {
    if (word == no) return false;
  }
  return std::nullopt;
}

EndKind PairRow::kind(PairField kind_field, PairField end_field) const {
  const std::string word =
      lower((*this)[kind_field].empty() ? (*this)[end_field] : (*this)[kind_field]);
  if (word.starts_with("numa") || word.starts_with("cpu")) return EndKind::numa;
  return word.starts_with("rank") ? EndKind::rank : EndKind::gpu;
}

std::optional<int> PairRow::index(PairField field) const {
  std::string word = lower((*this)[field]);
  for (const std::string_view host : {"numa", "cpu"}) {
    if (word.starts_with(host)) word.replace(0, host.size(), "gpu");
  }
  const auto number = table.number(word);
  if (!number) return label_number(word);
  const bool whole = *number >= 0 && *number < 1e9 && std::floor(*number) == *number;
  return whole ? std::optional(static_cast<int>(*number)) : std::nullopt;
}

std::optional<double> PairRow::figure(PairField field, double divisor) const {
  const std::string word = lower((*this)[field]);
  for (const std::string_view none : {"", "-", "n/a", "#n/a", "na", "nan", "null", "none"}) {
    if (word == none) return std::nullopt;
  }
  const auto number = table.number(word);
  if (!number || *number < 0) refuse(field, "a figure; write one such as 1234.5, or N/A");
  return *number > 0 ? std::optional(*number / divisor) : std::nullopt;
}

std::optional<std::int64_t> PairRow::bytes() const {
  const std::string_view word = (*this)[PairField::size];
  if (word.empty()) return std::nullopt;
  if (const auto number = table.number(word)) {
    const double bytes = *number * columns.size_bytes;
    if (bytes >= 0 && bytes <= 0x1p50) return std::llround(bytes);
  }
  try {
    return static_cast<std::int64_t>(parse_size(word));
  } catch (const InputError&) {
    refuse(PairField::size, "a size; write one such as 4194304 or 4MiB");
  }
}

FigureUnit PairRow::unit() const {
  const auto own = figure_unit_in((*this)[PairField::unit]);
  if (own) return *own;
  if (!(*this)[PairField::unit].empty())
    refuse(PairField::unit, "a unit that is known; write one such as GB/s or us");
  if (columns.unit) return *columns.unit;
  throw InputError(fmt::format(
      "line {}: the figure has no unit that is known under {}; name it as in 'Bandwidth / MB/s'",
      row.line, in_quotes(columns.headings[columns.positions.at(PairField::value)])));
}

Outcome PairRow::fault() const {
  const std::string word = lower((*this)[PairField::outcome]);
  if (word.starts_with("wrong") || word == "fail") return Outcome::wrong_bytes;
  if (word == "failed") return Outcome::failed;
  return word == "hung" ? Outcome::hung : Outcome::missing;
}

PairTest PairRow::test(int run) const {
  std::string traits;
  for (const std::size_t at : splitting) {
    traits += fmt::format(", {} {}", columns.headings[at], cell_at(row, at));
  }
  return {run,
          text(PairField::file),
          text(PairField::name),
          text(PairField::method),
          unit().unit,
          bytes(),
          both_ways(),
          is_from_report() ? std::nullopt : flag(PairField::peer_access),
          kind(PairField::source_kind, PairField::source),
          kind(PairField::target_kind, PairField::target),
          PairShape::matrix,
          text((*this)[PairField::host].empty() ? PairField::source_host : PairField::host),
          std::move(traits)};
}

bool PairRow::both_ways() const {
  const auto at = columns.positions.find(PairField::bidirectional);
  if (at == columns.positions.end()) return columns.both_ways;
  if (const auto said = says_both_ways((*this)[PairField::bidirectional])) return *said;
  // Under `direction`, a 1 may be anything.
  return says_both_ways(columns.headings[at->second])
             ? flag(PairField::bidirectional).value_or(false)
             : columns.both_ways;
}

bool PairRow::is_sum() const {
  return both_ways() && !columns.each_way && !is_from_report() && unit().unit == Unit::gbps;
}

std::vector<std::size_t> splitting_columns(const CsvTable& table, const PairColumns& columns,
                                           std::span<const CsvRow> rows) {
  if (columns.traits.empty() || rows.empty() || PairRow{table, columns, rows[0]}.is_from_report())
    return {};
  AlikeRows alike = repeated_rows(table, columns, rows);
  if (alike.empty()) return {};
  check_limit(count_of(columns.traits), 100, "further columns beside repeated pairs");
  // The coarsest go first, so that a column which only follows from another adds nothing.
  std::vector<std::pair<std::size_t, std::size_t>> by_variety;
  for (const std::size_t column : columns.traits) {
    std::set<std::string_view> cells;
    for (const CsvRow& row : rows) cells.insert(cell_at(row, column));
    // Numbers that hardly recur are further figures, or number the rows.
    const bool of_each_row = alike.size() > 1 && 2 * cells.size() > rows.size() + 1 &&
                             table.number(*cells.rbegin()).has_value();
    if (!of_each_row) by_variety.emplace_back(cells.size(), column);
  }
  std::sort(by_variety.begin(), by_variety.end());
  std::vector<std::size_t> splitting;
  for (const auto& [variety, column] : by_variety) {
    if (part_by_column(alike, column)) splitting.push_back(column);
  }
  return splitting;
}

}  // namespace gputopo
