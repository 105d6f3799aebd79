#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "gputopo/measurement.hpp"

namespace gputopo {

/// What one direction of a pair of GPUs gave.
struct PairFigure {
  std::optional<double> gbps;  ///< Nothing if the copy went wrong.
  std::string fault;
  Route path;           ///< What the copy crossed.
  bool staged = false;  ///< It had no peer access, and went through host memory.
  bool both_ways = false;

  /// How many of the test's copies crossed this step of the path at once.
  int copies_on(Step step) const;
};
/// By the indices of the source and the target. Missing cells have no entry.
using PairFigures = std::map<std::pair<int, int>, PairFigure>;

/// The test that says most about a link. Throws InputError if there is none between GPUs.
const MeasuredMatrix& planning_matrix(const Measurement& measurement);

/// The figures of `matrix`. Hangs and wrong bytes count in whichever test they showed.
PairFigures pair_figures(const Measurement& measurement, const MeasuredMatrix& matrix,
                         const Topology& topology);

/// Rates within this share of each other differ by no more than noise.
inline constexpr double near_share = 0.9;

/// What a pair of a measured topology reached in its slower direction, if it has a figure.
std::optional<double> own_figure(const Topology& topology, int a, int b);

}  // namespace gputopo
