#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gputopo/topology.hpp"

namespace gputopo {

/// The allowed threads of each core that has any, with the cores of an L3 next to each other.
/// Throws InputError if `cpus` names none of the host's.
std::vector<CpuSet> allowed_cores(const Topology& topology, int host,
                                  const std::optional<CpuSet>& cpus,
                                  std::vector<std::string>& notes);

/// The position of the L3 that holds a core, or -1.
int l3_of(const Host& host, const CpuSet& core);

CpuSet union_of(std::span<const CpuSet> sets);

}  // namespace gputopo
