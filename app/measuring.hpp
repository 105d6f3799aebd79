#pragma once

#include "gputopo/measure.hpp"
#include "result_file.hpp"

/// What the user sees of a measuring run, and how it ends.
namespace gputopo::app {

/// Shows progress, saves to `file` on the way, and stops early at a signal such as Ctrl-C's.
MeasureResult measure_with_progress(const MeasureRequest& request, ResultFile& file);

int cells_with(const Measurement& measurement, Outcome outcome);

/// Says what went wrong, if anything did, and gives the exit status.
int measuring_status(const MeasureResult& result, const ResultFile& file);

}  // namespace gputopo::app
