#pragma once

#include <optional>

#include "gputopo/cluster.hpp"

namespace gputopo {

/// The all-gather bus bandwidth that no algorithm can beat: (N - 1) times the least, over all cuts
/// that leave a rank out, of the bandwidth that leaves the cut for each rank inside it. Every link
/// counts, and between nodes every NIC that is some GPU's own. Nothing if all ranks share a device.
std::optional<double> all_gather_bound(const Cluster& cluster);

}  // namespace gputopo
