#include "base/text.hpp"
#include "formats/csv/bandwidths.hpp"
#include "formats/results/printed.hpp"
#include "formats/results/tools.hpp"
#include "gputopo/limits.hpp"

namespace gputopo {

bool looks_like_benchmark_table(std::string_view text) {
  if (mentions_any(text, {"Message Size / Byte", "busbw", "# OSU ", "nvbandwidth Version"}))
    return true;
  // A matrix that a user copied from one of these into a spreadsheet is theirs to plan from.
  return mentions_any(text, {"D\\D", "D/D", "memcpy CE", "memcpy SM", "SRC+EXE", "SRC\\DST",
                             "TransferBench v", "RocmBandwidthTest", "Inter-Device", "Data Size",
                             "P2P Connectivity Matrix", "_memcpy_", "Device to Device Latency"}) &&
         parse_csv(table_sample(text)).separator == ' ';
}

Measurement result_of_square(const CsvMatrix& table) {
  const auto [unit, gbps] = unit_of(table);
  const std::vector<int> indices = labelled_indices(table);
  Measurement result;
  MeasuredMatrix matrix{"GPU to GPU"};
  for (int row = 0; row < table.values.size(); ++row) {
    matrix.rows.push_back({indices.empty() ? row : indices[row]});
    auto& cells = matrix.cells.emplace_back();
    cells.reserve(table.values.size());
    for (int column = 0; column < table.values.size(); ++column) {
      const double value = table.values(row, column).value_or(0);
      cells.push_back(value != 0 ? Cell{Outcome::measured, value / (1 / gbps)} : Cell{});
    }
  }
  matrix.columns = matrix.rows;
  if (unit.empty()) result.notes.emplace_back("the matrix names no unit; GB/s is assumed");
  if (table.may_be_cut) result.notes.emplace_back(cut_figure_note);
  matrix.bidirectional = contains(lower(join(table.captions, " ")), "bidirectional");
  if (matrix.bidirectional) {
    result.notes.emplace_back(
        "the title says bidirectional; each figure is taken for one direction, so halve any sums");
  }
  result.matrices.push_back(std::move(matrix));
  return result;
}

Measurement read_square_csv(std::string_view text) {
  const CsvMatrix table = read_square_matrix(pasted_table(text), limits::gpus);
  Measurement result = result_of_square(table);
  if (labelled_indices(table).empty() && !table.labels.empty()) {
    result.notes.emplace_back("the labels hold no GPU numbers, so the rows are numbered from 0");
  }
  return result;
}

}  // namespace gputopo
