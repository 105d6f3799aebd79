#pragma once

#include <string>

#include "discover/capture_data.hpp"

/// Asking the live machine. `root` is empty, or the folder of a copied /sys and /proc.
namespace gputopo {

enum class Depth {
  wiring,    ///< What the topology is built from.
  settings,  ///< Also what only a diagnosis needs, which is slower to read.
};

CaptureData probe_machine(Depth depth);

/// CPUs, caches, NUMA nodes and the PCI tree, as XML. Throws Unavailable.
std::string probe_hwloc();

/// docs/live.md lists the entries.
FileSet probe_sysfs(const std::string& root, const FileSet& kfd, Depth depth);

}  // namespace gputopo
