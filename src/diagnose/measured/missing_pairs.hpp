#pragma once

#include <optional>

#include "gputopo/check.hpp"

namespace gputopo::measured {

/// Unchecked, if the matrices list pairs of GPUs or ranks for which none of them has a figure.
std::optional<Finding> missing_pairs(const Measurement& measurement);

}  // namespace gputopo::measured
