#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gputopo/measurement.hpp"
#include "gputopo/message.hpp"
#include "gputopo/predict.hpp"

namespace gputopo {

struct SeriesPrediction {
  std::vector<std::optional<double>> values;  ///< Beside Series::bytes, in its unit.
  std::vector<PredictedRange> ranges;         ///< Beside those that are known.
  Message basis;  ///< The job that was modelled, or why none was. Empty for one pair.
  /// Why a healthy run may be far below its range, if it may.
  Message doubt;
};

/// Takes the caller's number of nodes, unless the file shows another for certain.
void assume_nodes(Series& series, int nodes);

/// Says so if the result's header names GPUs of a generation that the topology lacks.
std::optional<std::string> clash_of_models(const Measurement& result, const Topology& topology);

/// What `explore` predicts for a collective's sweep in `result`. The topology may be null.
SeriesPrediction predict_series(const Measurement& result, const Series& series,
                                const Topology* topology);

}  // namespace gputopo
