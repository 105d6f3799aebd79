#pragma once

#include <optional>
#include <span>
#include <vector>

#include "gputopo/pci.hpp"
#include "gputopo/uuid.hpp"

/// Gives ranks their own GPUs by identity, whatever masks each of them has.
namespace gputopo {

/// The GPUs that CUDA or HIP shows this process, in order of ordinal. Empty with no GPU or driver.
/// It starts the runtime, which reads its masks only once. Throws Unavailable if a driver fails.
std::vector<GpuUuid> visible_gpus();

struct VisibleGpu {
  /// What visible_gpus gives: the UUID, or GpuUuid::from_location where it is absent or may be
  /// shared between partitions.
  GpuUuid identity;
  std::optional<GpuUuid> uuid;  ///< The runtime's own, which prints as `Gpu::uuid`.
  std::optional<PciAddress> bus_id;
};

/// As visible_gpus, with what it takes to find each GPU in a Topology.
std::vector<VisibleGpu> describe_visible_gpus();

struct AssignOptions {
  bool strict = false;  ///< Refuse views that overlap only in part, naming the ranks.
};

/// For each rank, the ordinal in its own view of a GPU that no other rank has, if one is left.
/// As many ranks are served as is possible, lower ranks first; with equal views, rank r gets
/// ordinal r. A GPU that a view lists twice has its first ordinal. Throws InputError.
std::vector<std::optional<int>> assign_gpus(std::span<const std::vector<GpuUuid>> views,
                                            const AssignOptions& options = {});

}  // namespace gputopo
