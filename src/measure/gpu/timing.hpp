#pragma once

#include "measure/gpu/transfer.hpp"

namespace gputopo {

struct GpuTiming {
  std::vector<double> seconds;  ///< Of one copy, in each sample.
  bool gated = false;           ///< If not, the host's cost of launching may be part of them.
};

/// Warms up, and then times `forward`, while `reverse` runs if there is one. `flag` is a word of
/// pinned memory for the gate, or null to go without; it must outlive the transfers.
GpuTiming time_transfer(const GpuTransfer& forward, const GpuTransfer* reverse, int samples,
                        std::uint32_t* flag);

}  // namespace gputopo
