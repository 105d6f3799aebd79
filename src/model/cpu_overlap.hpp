#pragma once

#include <algorithm>

#include "gputopo/cpu_set.hpp"

namespace gputopo {

/// Whether two sets share a CPU, at far less cost than making their intersection.
inline bool cpus_overlap(const CpuSet& a, const CpuSet& b) {
  if (a.size() > b.size()) return cpus_overlap(b, a);
  if (a.empty() || a.end()[-1] < b.first() || b.end()[-1] < a.first()) return false;
  return std::ranges::any_of(a, [&](int cpu) { return b.contains(cpu); });
}

}  // namespace gputopo
