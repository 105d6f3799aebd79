#include "formats/results/reading.hpp"

#include <fmt/format.h>

#include <set>

#include "base/collections.hpp"
#include "base/text.hpp"
#include "gputopo/error.hpp"
#include "gputopo/limits.hpp"

namespace gputopo {
namespace {

constexpr std::size_t most_result_notes = 100;

[[noreturn]] void refuse_impossible(const std::string& table, std::string_view what) {
  throw InputError(
      fmt::format("{} has {}, which cannot be right; mend or remove it", in_quotes(table), what));
}

void check_size(const std::string& table, std::int64_t bytes) {
  if (bytes > largest_message) refuse_impossible(table, fmt::format("a size of {} bytes", bytes));
}

void check_ends(const std::string& table, const std::vector<End>& ends, EndKind kind) {
  std::set<std::pair<std::string_view, int>> seen;
  for (const End& end : ends) {
    if (end.index < (kind == EndKind::numa ? -1 : 0) || end.index > limits::ranks) {
      refuse_impossible(table, fmt::format("the index {}", end.index));
    }
    if (!seen.emplace(end.host, end.index).second) {
      refuse_impossible(table, fmt::format("the index {} twice", end.index));
    }
  }
}

void check_matrix(const MeasuredMatrix& matrix) {
  check_size(matrix.name, matrix.bytes.value_or(0));
  check_ends(matrix.name, matrix.rows, matrix.row_kind);
  check_ends(matrix.name, matrix.columns, matrix.column_kind);
  for (std::size_t row = 0; row < matrix.rows.size(); ++row) {
    for (std::size_t column = 0; column < matrix.columns.size(); ++column) {
      const Cell& cell = matrix.cells[row][column];
      for (const auto& value : {cell.value, cell.lowest, cell.highest}) {
        if (!value || is_possible_figure(*value, matrix.unit)) continue;
        refuse_impossible(matrix.name,
                          fmt::format("{:g} {} from {} to {}", *value, name_of(matrix.unit),
                                      matrix.rows[row].index, matrix.columns[column].index));
      }
    }
  }
}

void check_sweep(const Series& series) {
  for (std::size_t at = 0; at < series.bytes.size(); ++at) {
    check_size(series.name, series.bytes[at]);
    const double value = series.values[at].value_or(0);
    if (is_possible_figure(value, series.unit)) continue;
    refuse_impossible(series.name, fmt::format("{:g} {} at {} bytes", value, name_of(series.unit),
                                               series.bytes[at]));
  }
}

void check_totals(const Totals& totals) {
  if (totals.gpus.empty()) refuse_impossible(totals.name, "no GPU");
  check_end_count(totals.gpus.size());
  std::vector<End> ends;
  for (std::size_t at = 0; at < totals.gpus.size(); ++at) {
    ends.push_back({totals.gpus[at]});
    const double value = totals.values[at].value_or(0);
    if (is_possible_figure(value, Unit::gbps)) continue;
    refuse_impossible(totals.name, fmt::format("{:g} GB/s for GPU {}", value, totals.gpus[at]));
  }
  check_ends(totals.name, ends, EndKind::gpu);
}

void check_run(const HostRun& run) {
  check_size(run.test, run.bytes.value_or(0));
  if (!is_possible_figure(run.value.value_or(0), run.unit))
    refuse_impossible(run.test, fmt::format("{:g} {}", run.value.value_or(0), name_of(run.unit)));
}

}  // namespace

void check_end_count(std::size_t count) {
  check_limit(static_cast<std::int64_t>(count), limits::gpus, "GPUs in one result");
}

// The lower bound keeps the ratio of any two figures finite.
bool is_possible_figure(double figure, Unit unit) {
  return figure == 0 || (figure >= 1e-15 && figure <= (unit == Unit::gbps ? 1e6 : 1e12));
}

void check_possible(const Measurement& measurement) {
  for (const MeasuredMatrix& matrix : measurement.matrices) check_matrix(matrix);
  for (const Series& each : measurement.series) check_sweep(each);
  for (const Totals& each : measurement.totals) check_totals(each);
  for (const HostRun& run : measurement.runs) check_run(run);
}

Reading::Reading(std::string tool_name) { tool = std::move(tool_name); }

void Reading::count_cells(std::size_t rows, std::size_t columns) {
  check_end_count(std::max(rows, columns));
  cells_.spend(static_cast<std::int64_t>(rows * columns));
}

void Reading::note(const std::string& text) {
  if (notes.size() > most_result_notes || has(notes, text)) return;
  notes.push_back(notes.size() < most_result_notes ? text : "further notes are left out");
}

void Reading::note(TroubleKind trouble, std::string_view text) {
  if (notes.size() < most_result_notes || !has_trouble(trouble)) return add_trouble(trouble, text);
  note(std::string(text));
}

}  // namespace gputopo
