#pragma once

#include <vector>

#include "gputopo/check.hpp"

namespace gputopo::measured {

/// What the notes say of a run that went wrong, or of output that could not be read.
std::vector<Finding> check_troubles(const Measurement& measurement);

}  // namespace gputopo::measured
