#pragma once

#include <optional>
#include <vector>

#include "gputopo/machine.hpp"

/// GPUs that are on the PCI bus but hidden, as Sign::gpu_hidden observations keep them: `part` is
/// the NUMA node, `other` the part just above, and `detail` the bus id and any tied CPUs.
namespace gputopo {

struct HiddenGpu {
  PciAddress bus_id;
  std::optional<PartId> parent;
  CpuSet tied_cpus;
};

/// Nothing for another sign, or where the observation does not tell which device it is.
std::optional<HiddenGpu> hidden_gpu_of(const Observation& seen);

/// Adds the GPU's place to the observation that names it.
void record_place(const HiddenGpu& gpu, Observation& seen);

}  // namespace gputopo
