#pragma once

#include <optional>
#include <string>
#include <vector>

#include "diagnose/measured/slow_cells.hpp"
#include "gputopo/report.hpp"

namespace gputopo {

/// The one that was given, or else the result's own. Null if there is neither.
const Topology* topology_of(const ReportInput& input);

/// Without its folders, which do not belong in a figure or a page that is passed on.
std::string short_input_name(const ReportInput& input);

/// A matrix beside what the topology says of its cells. The input must outlive it.
struct RatedMatrix {
  const ReportInput* input = nullptr;
  const MeasuredMatrix* matrix = nullptr;
  std::vector<std::vector<CellPeak>> peaks;  ///< Empty with no topology.
  const diagnose::SlowCells* slow = nullptr;

  int rows() const { return static_cast<int>(matrix->rows.size()); }
  int columns() const { return static_cast<int>(matrix->columns.size()); }
  const Cell& cell(int row, int column) const { return matrix->cells[row][column]; }
  /// Whether both ends are one GPU, NUMA node or rank.
  bool is_local(int row, int column) const;
  /// Null with no topology, or where it cannot place the ends.
  const Route* route(int row, int column) const;
  /// Latency has neither of these.
  std::optional<Rate> peak(int row, int column) const;
  std::optional<double> share(int row, int column) const;
  /// The part that `check` blames for a slow cell. Empty for any other.
  std::string blamed(int row, int column) const;
  /// A local copy small enough for a cache, which is quicker than the memory that gives its peak.
  bool may_fit_cache(int row, int column) const;
  /// Over its peak, with no cache to explain that.
  bool contradicts_model(int row, int column) const;
};

/// Of all inputs, each judged alone.
diagnose::SlowCells slow_cells_of(const std::vector<ReportInput>& inputs);

/// Each matrix of each input, in order. `slow` must outlive them.
/// Throws InputError if an input does not fit its topology.
std::vector<RatedMatrix> rate_matrices(const std::vector<ReportInput>& inputs,
                                       Diagonal diagonal = Diagonal::copy,
                                       const diagnose::SlowCells* slow = nullptr);

/// Anything less is written as 100%.
inline bool is_over_peak(double share) { return share >= 1.005; }

/// A line for each input that passes its peaks, which no real link does.
Messages over_peak_warnings(const std::vector<RatedMatrix>& matrices);

/// `GPU`, `NUMA` or `rank`
std::string end_noun(EndKind kind);
/// Such as `GPU 3`. Host memory of no known NUMA node is `host`.
std::string end_name(EndKind kind, const End& end);

}  // namespace gputopo
