#pragma once

#include <span>
#include <vector>

#include "plan/rings/solver.hpp"

namespace gputopo {

struct CommonRings {
  std::vector<std::vector<Tour>> tours;  ///< By solver. Each has as many.
  double peak = 0;                       ///< The lowest among them.
  double bound = 0;                      ///< No sets of one size have a higher peak.
};

/// Ring sets of one size for solved problems, with the highest lowest peak. Something else limits
/// the peak to `ceiling`.
CommonRings common_rings(std::span<RingSolver> solvers, double ceiling);

}  // namespace gputopo
