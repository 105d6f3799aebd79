#include "gputopo/measurement.hpp"

#include <gtest/gtest.h>

#include "gputopo/error.hpp"
#include "gputopo/load.hpp"

namespace gputopo {
namespace {

MeasuredMatrix empty_matrix_of(int gpus) {
  MeasuredMatrix matrix;
  for (int index = 0; index < gpus; ++index) matrix.rows.push_back({index});
  matrix.columns = matrix.rows;
  matrix.cells.assign(gpus, std::vector<Cell>(gpus));
  return matrix;
}

TEST(Measurement, ReadsBackWhole) {
  Measurement sample = load_measurement(GPUTOPO_SOURCE_DIR "/tests/fixtures/measurement-v1.json");
  sample.topology = load_topology("dgx1-v100");
  const Measurement again = parse_measurement(measurement_text(sample));
  EXPECT_EQ(measurement_text(again), measurement_text(sample));
  EXPECT_EQ(again.matrices.at(0).cells[0][1].outcome, Outcome::wrong_bytes);
  EXPECT_EQ(again.matrices.at(0).cells[1][2].highest, 42);
  EXPECT_EQ(again.series.at(0).values.at(1), std::nullopt);
  EXPECT_EQ(again.topology.value().gpus().size(), 8U);
}

TEST(Measurement, ACellIsJudgedByThePathOfAPlainCopy) {
  const Topology cube = load_topology("dgx1-v100");
  MeasuredMatrix matrix = empty_matrix_of(8);
  matrix.cells[3][0].peer_access = false;
  const auto peaks = cell_peaks(matrix, cube);
  EXPECT_EQ(peaks[0][3].peak.value().gbps, 50);
  EXPECT_EQ(peaks[0][0].peak.value().gbps, 450);
  EXPECT_FALSE(peaks[3][0].route.on_fabric());
  EXPECT_EQ(peaks[0][5].route.kind, PathKind::sys);
  matrix.unit = Unit::microseconds;
  EXPECT_FALSE(cell_peaks(matrix, cube)[0][3].peak);
  EXPECT_THROW(cell_peaks(empty_matrix_of(4), cube), InputError);
}

}  // namespace
}  // namespace gputopo
