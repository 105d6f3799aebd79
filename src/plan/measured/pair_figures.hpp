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
  Route path;  ///< What the copy crossed.
};
/// By the indices of the source and the target. Missing cells have no entry.
using PairFigures = std::map<std::pair<int, int>, PairFigure>;

/// The test that says most about a link. Throws InputError if there is none between GPUs.
const MeasuredMatrix& planning_matrix(const Measurement& measurement);

/// The figures of `matrix`. Wrong bytes count in whichever test they showed.
PairFigures pair_figures(const Measurement& measurement, const MeasuredMatrix& matrix,
                         const Topology& topology);

/// Rates within this share of each other differ by no more than noise.
inline constexpr double near_share = 0.9;

/// What figures show that the rates of a measured topology's links cannot.
enum class Flaw {
  faulty_pair,  ///< The two should not be in one job.
  slow_pair,    ///< They fell short of what their links carried for others.
  unmeasured,   ///< One GPU, which has no figure.
};
struct FlawedPair {
  int a = 0;
  int b = 0;
  std::string sentence;  ///< It names them.
};
void record_flaw(Flaw flaw, const Gpu& a, const Gpu& b, const std::string& sentence,
                 Machine& machine);
std::vector<FlawedPair> flawed_pairs(const Topology& topology, Flaw flaw);

}  // namespace gputopo
