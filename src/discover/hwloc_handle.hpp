#pragma once

#include <memory>

struct hwloc_topology;

namespace gputopo {

using HwlocHandle = std::unique_ptr<hwloc_topology, void (*)(hwloc_topology*)>;

/// The CPUs and memory that this process's cgroup allows. Throws Unavailable.
HwlocHandle hwloc_for_binding();

}  // namespace gputopo
