#pragma once

#include <sched.h>

#include <optional>
#include <vector>

#include "gputopo/pci.hpp"

namespace gputopo {

/// While it lives, this thread runs on a GPU's own CPUs, so that Linux places new memory there.
/// It does nothing where those are unknown.
class NearGpu {
 public:
  explicit NearGpu(const std::optional<PciAddress>& gpu);
  ~NearGpu();
  NearGpu(const NearGpu&) = delete;
  NearGpu& operator=(const NearGpu&) = delete;

  /// The job may use none of those CPUs.
  bool refused() const { return refused_; }

 private:
  std::vector<cpu_set_t> before_;  // Empty unless the thread moved.
  bool refused_ = false;
};

}  // namespace gputopo
