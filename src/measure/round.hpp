#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "measure/backend.hpp"

namespace gputopo {

struct RoundResult {
  /// Beside the tests. Nothing for one that had not returned, whose thread lives on.
  std::vector<std::optional<CopyResult>> results;
  bool stopped = false;  ///< The wait ended on request, and not by the timeout.
};

/// Runs the tests at once, a thread each, and waits up to `timeout` seconds.
RoundResult run_round(const std::shared_ptr<Backend>& backend, const std::vector<CopyTest>& tests,
                      double timeout, const std::function<bool()>& should_stop);

}  // namespace gputopo
