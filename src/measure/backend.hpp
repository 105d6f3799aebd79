#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gputopo/measurement.hpp"

namespace gputopo {

struct BackendDevice {
  End identity;  ///< Its index is the runtime's ordinal, or the NUMA node's number.
  std::optional<std::int64_t> free_bytes;
};

/// One test of one pair.
struct CopyTest {
  static constexpr int host = -1;  ///< Pinned host memory, placed near the other end.

  int from = 0;  ///< A position in Backend::devices(), or `host`.
  int to = 0;
  std::int64_t bytes = 0;
  std::string method;
  bool both_ways = false;  ///< The reverse copy runs meanwhile; only `from` to `to` is reported.
  int samples = 5;
  bool latency = false;  ///< The time is the result. A GPU back end treats it as any small copy.
};

struct CopyResult {
  Outcome outcome = Outcome::failed;
  std::vector<double> seconds;  ///< Of one copy, in each sample, after warming up.
  std::optional<bool> peer_access;
  std::string detail;
};

/// Times copies and verifies their bytes. `run` is called from several threads at once, for tests
/// that share no sender and no receiver. It may never return, and it is never interrupted.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::vector<BackendDevice> devices() = 0;
  /// The default comes first.
  virtual std::vector<std::string> methods() const = 0;
  virtual std::map<std::string, std::string> software() const = 0;
  /// A failure is an outcome, not an exception.
  virtual CopyResult run(const CopyTest& test) = 0;
};

/// These give nothing where the runtime is absent or shows no GPU, and throw Unavailable where it
/// is broken.
std::unique_ptr<Backend> open_cuda_backend();
std::unique_ptr<Backend> open_hip_backend();
/// Its devices are the NUMA nodes whose CPUs and memory this process may use.
std::unique_ptr<Backend> open_host_backend();

}  // namespace gputopo
