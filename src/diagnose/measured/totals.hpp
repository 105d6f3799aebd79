#pragma once

#include <vector>

#include "gputopo/check.hpp"

namespace gputopo::measured {

/// Compares the GPUs' sums over all their peers. Those copies ran at once, so they only warn.
std::vector<Finding> check_totals(const std::vector<Totals>& tests);

}  // namespace gputopo::measured
