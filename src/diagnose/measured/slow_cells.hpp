#pragma once

#include <map>
#include <string>

#include "gputopo/measurement.hpp"

namespace gputopo::diagnose {

/// Each slow cell, with the name of the part that is blamed for it.
using SlowCells = std::map<const Cell*, std::string>;

/// The cells behind check_measurement's findings of speed. The topology may be null.
/// Throws InputError if the results are of another machine.
SlowCells slow_cells(const Measurement& measurement, const Topology* topology);

}  // namespace gputopo::diagnose
