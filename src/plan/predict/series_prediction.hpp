#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gputopo/measurement.hpp"

namespace gputopo {

struct SeriesPrediction {
  std::vector<std::optional<double>> values;  ///< Beside Series::bytes, in its unit.
  std::string basis;  ///< The job that was modelled, or why none was. Empty for one pair.
  /// The file leaves open which nodes or GPUs ran it, and another choice may be slower.
  bool job_guessed = false;
};

/// What `explore` predicts for a collective's sweep. The topology may be null.
SeriesPrediction predict_series(const Series& series, const Topology* topology);

}  // namespace gputopo
