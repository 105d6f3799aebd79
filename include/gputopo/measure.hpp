#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "gputopo/measurement.hpp"

/// Measures this machine's links. The limits of discover.hpp on the environment apply.
namespace gputopo {

/// What is left empty takes its value from `resume`, or else its default.
struct MeasureRequest {
  std::string backend;              ///< `cuda`, `hip` or `host`. By default, the first that works.
  std::vector<int> gpus;            ///< By index. By default, all that this process may use.
  std::vector<std::int64_t> sizes;  ///< In bytes. By default, 4 MiB and 64 MiB.
  std::string method;               ///< `copy-engine`, `kernel` or `both`.
  bool parallel = false;            ///< Run at once the pairs that share no link or engine.
  /// Seconds after which a pair's test counts as hung. By default 30, and more for large sizes.
  std::optional<double> timeout;
  /// An earlier result, whose missing, failed and hung cells are to be measured.
  std::optional<Measurement> resume;
};

struct MeasureProgress {
  int done = 0;  ///< Tests of one pair each, in this run.
  int total = 0;
  std::optional<double> seconds_left;
};

/// Each may be empty. They are called on the thread that called `measure`.
struct MeasureHooks {
  /// Called once before the first test, and then after each round.
  std::function<void(const MeasureProgress&, const Measurement& so_far)> progress;
  std::function<void(const std::string&)> warn;
  /// Asked many times a second. True ends the run within about a second.
  std::function<bool()> should_stop;
};

struct MeasureResult {
  Measurement measurement;
  bool stopped = false;  ///< Tests remain, which `resume` runs.
  /// A copy never returned, and its thread lives on. The GPU runtime's exit handlers may then wait
  /// for ever, so a program should end with std::_Exit.
  bool copies_running = false;
};

/// A pair that fails or hangs is recorded in its cell. Throws InputError for a wrong request, and
/// Unavailable if the machine cannot meet it.
MeasureResult measure(const MeasureRequest& request, const MeasureHooks& hooks = {});

}  // namespace gputopo
