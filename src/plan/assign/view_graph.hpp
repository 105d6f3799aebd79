#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "gputopo/uuid.hpp"

namespace gputopo {

/// Which ranks see which GPUs, with the GPUs numbered from 0 in order of first sight.
class ViewGraph {
 public:
  /// Ranks that shared GPUs join, directly or through other ranks: as a rule, those of one node.
  struct Group {
    int gpus = 0;
    std::size_t entries = 0;  ///< The lengths of its views, added up.
  };

  explicit ViewGraph(std::span<const std::vector<GpuUuid>> views);

  int rank_count() const { return static_cast<int>(leader_.size()); }
  int gpu_count() const { return gpu_count_; }
  /// In order of ordinal, repeats included.
  std::span<const int> view(int rank) const {
    return std::span(entries_).subspan(starts_[rank], starts_[rank + 1] - starts_[rank]);
  }
  /// The lowest rank of a rank's group.
  int leader(int rank) const { return leader_[rank]; }
  const Group& group(int rank) const { return groups_[leader_[rank]]; }

 private:
  void number_gpus(std::span<const std::vector<GpuUuid>> views);
  void find_groups();

  std::vector<int> entries_;
  std::vector<std::size_t> starts_;
  std::vector<int> leader_;
  std::vector<Group> groups_;  // By leader.
  int gpu_count_ = 0;
};

}  // namespace gputopo
