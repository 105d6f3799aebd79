#include "report/rated_matrix.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <map>

#include "base/message.hpp"
#include "base/text.hpp"
#include "gputopo/error.hpp"

namespace gputopo {
namespace {

struct Excess {
  int cells = 0;
  double share = 0;
  std::string worst;
};

void note_excess(const RatedMatrix& rated, Excess& excess) {
  const MeasuredMatrix& matrix = *rated.matrix;
  for (int row = 0; row < rated.rows(); ++row) {
    for (int column = 0; column < rated.columns(); ++column) {
      const double share = rated.share(row, column).value_or(0);
      if (!rated.contradicts_model(row, column)) continue;
      ++excess.cells;
      if (share <= excess.share) continue;
      excess.share = share;
      excess.worst = fmt::format("{} to {} at {:.0f}% of {} GB/s{}",
                                 end_name(matrix.row_kind, matrix.rows[row]),
                                 end_name(matrix.column_kind, matrix.columns[column]), 100 * share,
                                 figure(rated.peak(row, column).value_or(Rate{}).gbps),
                                 rated.is_local(row, column) && !matrix.bytes
                                     ? " (a local copy that fits a cache can do so)"
                                     : "");
    }
  }
}

// Undoes what cell_peaks allows for a copy's reading and writing, and for two at once.
void hold_against_whole_memory(RatedMatrix& rated) {
  const MeasuredMatrix& matrix = *rated.matrix;
  const int passes = (matrix.diagonal_counts_twice ? 1 : 2) * (matrix.bidirectional ? 2 : 1);
  for (int row = 0; row < rated.rows(); ++row) {
    for (int column = 0; column < rated.columns(); ++column) {
      std::optional<Rate>& peak = rated.peaks[row][column].peak;
      if (peak && rated.is_local(row, column)) peak->gbps *= passes;
    }
  }
}

}  // namespace

std::string_view name_of(Diagonal diagonal) {
  return diagonal == Diagonal::copy ? "copy" : "memory";
}

const Topology* topology_of(const ReportInput& input) {
  if (input.topology) return &*input.topology;
  return input.measurement.topology ? &*input.measurement.topology : nullptr;
}

std::string short_input_name(const ReportInput& input) {
  const std::filesystem::path path(input.measurement.name);
  return (path.is_absolute() || path.has_extension() ? path.filename() : path).string();
}

bool RatedMatrix::is_local(int row, int column) const {
  return matrix->row_kind == matrix->column_kind &&
         matrix->rows[row].index == matrix->columns[column].index;
}

const Route* RatedMatrix::route(int row, int column) const {
  if (peaks.empty()) return nullptr;
  const CellPeak& known = peaks[row][column];
  const bool placed = known.route.kind != PathKind::self || known.peak || is_local(row, column);
  return placed ? &known.route : nullptr;
}

std::optional<Rate> RatedMatrix::peak(int row, int column) const {
  if (peaks.empty() || matrix->unit != Unit::gbps) return std::nullopt;
  return peaks[row][column].peak;
}

std::optional<double> RatedMatrix::share(int row, int column) const {
  const auto limit = peak(row, column);
  const auto& value = cell(row, column).value;
  if (!limit || !value || limit->gbps <= 0) return std::nullopt;
  return *value / limit->gbps;
}

std::string RatedMatrix::blamed(int row, int column) const {
  const Cell* own = &cell(row, column);
  return slow && slow->contains(own) ? slow->at(own) : "";
}

bool RatedMatrix::may_fit_cache(int row, int column) const {
  constexpr std::int64_t largest_cache = 256 << 20;  // the last level of an MI300
  return is_local(row, column) && matrix->bytes && *matrix->bytes <= largest_cache / 2;
}

bool RatedMatrix::contradicts_model(int row, int column) const {
  return is_over_peak(share(row, column).value_or(0)) && !may_fit_cache(row, column);
}

diagnose::SlowCells slow_cells_of(const std::vector<ReportInput>& inputs) {
  diagnose::SlowCells slow;
  for (const ReportInput& input : inputs) {
    try {
      slow.merge(diagnose::slow_cells(input.measurement, topology_of(input)));
    } catch (const InputError&) {
      continue;  // rate_matrices refuses the matrix that does not fit, if it is to be drawn
    }
  }
  return slow;
}

std::vector<RatedMatrix> rate_matrices(const std::vector<ReportInput>& inputs, Diagonal diagonal,
                                       const diagnose::SlowCells* slow) {
  std::vector<RatedMatrix> rated;
  for (const ReportInput& input : inputs) {
    const Topology* topology = topology_of(input);
    for (const MeasuredMatrix& matrix : input.measurement.matrices) {
      rated.push_back({&input, &matrix, {}, slow});
      if (!topology) continue;
      try {
        rated.back().peaks = cell_peaks(matrix, *topology);
      } catch (const InputError& error) {
        throw InputError(printable(input.measurement.name) + ": " + error.message());
      }
      if (diagonal == Diagonal::memory) hold_against_whole_memory(rated.back());
    }
  }
  return rated;
}

Messages over_peak_warnings(const std::vector<RatedMatrix>& matrices) {
  std::map<const ReportInput*, Excess> by_input;
  for (const RatedMatrix& rated : matrices) note_excess(rated, by_input[rated.input]);
  Messages warnings;
  for (const auto& [input, excess] : by_input) {
    if (excess.cells == 0) continue;
    warnings.push_back(
        say("{} has {} over 100% of peak, such as {}; the model of {} is wrong for these results, "
            "so check {}",
            short_input_name(*input), counted(excess.cells, "cell"), excess.worst,
            topology_of(*input)->name(), Option::topology));
  }
  return warnings;
}

std::string end_noun(EndKind kind) {
  return kind == EndKind::gpu ? "GPU" : kind == EndKind::numa ? "NUMA" : "rank";
}

std::string end_name(EndKind kind, const End& end) {
  if (kind == EndKind::numa && end.index < 0) return "host";
  return fmt::format("{} {}", end_noun(kind), end.index);
}

}  // namespace gputopo
