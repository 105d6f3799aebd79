#pragma once

#include <vector>

#include "gputopo/topology.hpp"

namespace gputopo {

/// Divides cores among claims, each of which names the CPUs that it wants to be near, if any. The
/// shares are disjoint whole cores if there are as many as claims, else disjoint threads if there
/// are as many of those, and else single threads, each used as few times as can be.
std::vector<CpuSet> share_cores(const Topology& topology, int host, std::vector<CpuSet> cores,
                                const std::vector<const CpuSet*>& claims);

}  // namespace gputopo
