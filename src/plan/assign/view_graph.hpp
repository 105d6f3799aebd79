#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "gputopo/uuid.hpp"

namespace gputopo {

/// How far ahead a pass over the ranks asks for the memory of their GPUs.
inline constexpr int ranks_ahead = 4;

/// For each rank, the numbers of the GPUs that it sees: in order of ordinal, repeats included.
struct Views {
  std::vector<int> entries;
  std::vector<std::size_t> starts{0};  ///< Of each rank's entries, and then their end.
  int gpus = 0;

  int ranks() const { return static_cast<int>(starts.size()) - 1; }
  std::span<const int> of(int rank) const {
    return std::span(entries).subspan(starts[rank], starts[rank + 1] - starts[rank]);
  }
};

/// Which ranks see which GPUs, with the GPUs numbered from 0 in order of first sight.
class ViewGraph {
 public:
  /// Ranks that shared GPUs join, directly or through other ranks: as a rule, those of one node.
  struct Group {
    int gpus = 0;
    std::size_t entries = 0;  ///< The lengths of its views, added up.
  };

  explicit ViewGraph(std::span<const std::vector<GpuUuid>> views);

  const Views& views() const { return views_; }
  int rank_count() const { return views_.ranks(); }
  int gpu_count() const { return views_.gpus; }
  std::span<const int> view(int rank) const { return views_.of(rank); }
  /// The lowest rank of a rank's group.
  int leader(int rank) const { return leader_[rank]; }
  const Group& group(int rank) const { return groups_[leader_[rank]]; }

 private:
  void find_groups();

  Views views_;
  std::vector<int> leader_;
  std::vector<Group> groups_;  // By leader.
};

}  // namespace gputopo
