#pragma once

#include <vector>

#include "gputopo/check.hpp"

namespace gputopo {

/// Judges sweeps over message size, such as those of nccl-tests and osu_bw.
std::vector<Finding> check_series(const Measurement& measurement, const MeasuredCheck& options);

}  // namespace gputopo
