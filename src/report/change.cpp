#include "report/change.hpp"

#include <algorithm>
#include <tuple>

namespace gputopo {
namespace {

auto run_shape(const MeasuredMatrix& matrix) {
  return std::tie(matrix.unit, matrix.row_kind, matrix.column_kind);
}

auto run_settings(const MeasuredMatrix& matrix) {
  return std::tie(matrix.name, matrix.method, matrix.bytes, matrix.bidirectional,
                  matrix.peer_access, matrix.concurrent);
}

std::vector<int> positions_among(const std::vector<End>& ends, const std::vector<End>& among) {
  std::vector<int> positions;
  for (const End& end : ends) {
    const auto found = std::ranges::find(among, end.index, &End::index);
    positions.push_back(found == among.end() ? -1 : static_cast<int>(found - among.begin()));
  }
  return positions;
}

}  // namespace

const RatedMatrix* earlier_run(const RatedMatrix& after, const std::vector<RatedMatrix>& all) {
  for (const RatedMatrix& before : all) {
    if (before.input >= after.input) break;
    if (run_shape(*before.matrix) != run_shape(*after.matrix)) continue;
    // With one matrix each there is no doubt of what is meant, whatever the settings.
    const bool alone = before.input->measurement.matrices.size() == 1 &&
                       after.input->measurement.matrices.size() == 1;
    if (alone || run_settings(*before.matrix) == run_settings(*after.matrix)) return &before;
  }
  return nullptr;
}

std::vector<std::vector<std::optional<double>>> earlier_values(const RatedMatrix& before,
                                                               const RatedMatrix& after) {
  const auto columns = positions_among(after.matrix->columns, before.matrix->columns);
  std::vector<std::vector<std::optional<double>>> values;
  for (const int row : positions_among(after.matrix->rows, before.matrix->rows)) {
    auto& line = values.emplace_back();
    for (const int column : columns) {
      line.push_back(row < 0 || column < 0 ? std::nullopt : before.cell(row, column).value);
    }
  }
  return values;
}

std::optional<double> relative_change(std::optional<double> before, std::optional<double> after) {
  if (!before || !after || *before <= 0) return std::nullopt;
  return *after / *before - 1;
}

}  // namespace gputopo
