#pragma once

#include <optional>
#include <span>
#include <vector>

#include "gputopo/uuid.hpp"

/// Gives ranks their own GPUs by identity, whatever masks each of them has.
namespace gputopo {

/// The GPUs that CUDA or HIP shows this process, in order of ordinal. Empty with no GPU or driver.
std::vector<GpuUuid> visible_gpus();

struct AssignOptions {
  bool strict = false;  ///< Refuse views that overlap only in part, naming the ranks.
};

/// For each rank, the ordinal in its own view of a GPU that no other rank has, if one is left.
/// As many ranks are served as is possible.
std::vector<std::optional<int>> assign_gpus(std::span<const std::vector<GpuUuid>> views,
                                            const AssignOptions& options = {});

}  // namespace gputopo
