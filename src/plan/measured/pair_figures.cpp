#include "plan/measured/pair_figures.hpp"

#include <fmt/format.h>

#include <tuple>

#include "base/collections.hpp"
#include "base/text.hpp"
#include "gputopo/error.hpp"
#include "model/measured_ends.hpp"
#include "plan/cluster/peer_access.hpp"

namespace gputopo {
namespace {

bool is_between_gpus(const MeasuredMatrix& matrix) {
  return stands_for_gpu(matrix.rows.at(0), matrix.row_kind) &&
         stands_for_gpu(matrix.columns.at(0), matrix.column_kind);
}

struct PairTotals {
  int count = 0;
  double sum = 0;
};

PairTotals pair_totals(const MeasuredMatrix& matrix) {
  PairTotals totals;
  if (matrix.unit != Unit::gbps || !is_between_gpus(matrix)) return totals;
  for (int row = 0; row < count_of(matrix.rows); ++row) {
    for (int column = 0; column < count_of(matrix.columns); ++column) {
      const double value = matrix.cells[row][column].value.value_or(0);
      if (value <= 0 || matrix.rows[row].index == matrix.columns[column].index) continue;
      ++totals.count;
      totals.sum += value;
    }
  }
  return totals;
}

template <typename Visit>
void for_each_gpu_pair(const MeasuredMatrix& matrix, const Topology& topology, Visit visit) {
  const MatchedEnds gpus = match_ends(matrix, topology);
  const auto peaks = cell_peaks(matrix, topology);
  for (int row = 0; row < count_of(gpus.rows); ++row) {
    for (int column = 0; column < count_of(gpus.columns); ++column) {
      const Gpu* from = gpus.rows[row];
      const Gpu* to = gpus.columns[column];
      const Route& path = peaks[row][column].route;
      if (!from || !to || from == to || path.kind == PathKind::network) continue;
      visit(std::pair(from->index, to->index), matrix.cells[row][column], path);
    }
  }
}

bool is_fatal(const Cell& cell) {
  return cell.outcome == Outcome::wrong_bytes || cell.outcome == Outcome::hung;
}

bool has_fatal_cell(const MeasuredMatrix& matrix) {
  return std::ranges::any_of(matrix.cells,
                             [](const auto& row) { return std::ranges::any_of(row, is_fatal); });
}

std::string fault_of(const Cell& cell) {
  if (cell.outcome == Outcome::wrong_bytes) return "a copy delivered wrong bytes";
  return cell.outcome == Outcome::hung ? "a copy hung" : "a copy failed";
}

}  // namespace

const MeasuredMatrix& planning_matrix(const Measurement& measurement) {
  if (const auto hosts = separate_hosts(measurement); !hosts.empty()) {
    throw InputError(fmt::format("it holds the results of {}, such as {} and {}; give those of one",
                                 counted(count_of(hosts), "host"), in_quotes(hosts[0]),
                                 in_quotes(hosts[1])));
  }
  int most = 0;
  for (const auto& matrix : measurement.matrices) most = std::max(most, pair_totals(matrix).count);
  if (most == 0) {
    throw InputError("it holds no bandwidth between GPUs; give the results of a test of each pair");
  }
  // A test that was cut short or ran out of memory loses to a whole one. Among methods the fastest
  // wins, since on some GPUs only a kernel fills the links.
  const auto merit = [&](const MeasuredMatrix& matrix) {
    const PairTotals totals = pair_totals(matrix);
    return std::tuple(4 * totals.count >= 3 * most, matrix.peer_access.value_or(true),
                      !matrix.concurrent, !matrix.bidirectional, matrix.bytes.value_or(0),
                      totals.sum);
  };
  return *std::ranges::max_element(measurement.matrices, {}, merit);
}

PairFigures pair_figures(const Measurement& measurement, const MeasuredMatrix& matrix,
                         const Topology& topology) {
  PairFigures figures;
  for_each_gpu_pair(matrix, topology, [&](auto pair, const Cell& cell, const Route& path) {
    if (cell.outcome == Outcome::missing) return;
    PairFigure found{cell.value, "", path, false, matrix.bidirectional};
    if (cell.value.value_or(0) <= 0) found = {std::nullopt, fault_of(cell), path};
    const Gpu& from = topology.gpu(pair.first);
    const Gpu& to = topology.gpu(pair.second);
    found.staged = !path.on_fabric() && from.part != to.part &&
                   (matrix.peer_access == false || cell.peer_access == false ||
                    peer_access_seen_off(topology, from, to));
    if (found.staged) found.path = topology.staged_route(from, to);
    // Where one node's topology stands for several, the worst of them counts.
    const auto [entry, is_new] = figures.try_emplace(pair, found);
    if (found.gbps < entry->second.gbps) entry->second = found;
  });
  for (const MeasuredMatrix& other : measurement.matrices) {
    if (!is_between_gpus(other) || !has_fatal_cell(other)) continue;
    for_each_gpu_pair(other, topology, [&](auto pair, const Cell& cell, const Route& path) {
      if (is_fatal(cell)) figures[pair] = {std::nullopt, fault_of(cell), path};
    });
  }
  return figures;
}

int PairFigure::copies_on(Step step) const {
  return both_ways && has(path.steps, Step{step.link, !step.forward}) ? 2 : 1;
}

std::optional<double> own_figure(const Topology& topology, int a, int b) {
  const auto& pairs = topology.description().measured_pairs;
  const auto ends = [](const MeasuredPair& pair) { return std::pair(pair.a, pair.b); };
  const std::pair<int, int> wanted = std::minmax(a, b);
  const auto found = std::ranges::lower_bound(pairs, wanted, {}, ends);
  if (found == pairs.end() || ends(*found) != wanted) return std::nullopt;
  return found->gbps;
}

}  // namespace gputopo
