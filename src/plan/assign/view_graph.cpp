#include "plan/assign/view_graph.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace gputopo {
namespace {

// An open hash table, since std::unordered_map allocates once for each of millions of GPUs.
class GpuNumbers {
 public:
  int count() const { return static_cast<int>(known_.size()); }

  int number_of(const GpuUuid& uuid) {
    if (known_.size() * 2 >= slots_.size()) grow();
    int& slot = slot_of(uuid);
    if (slot == vacant) {
      slot = count();
      known_.push_back(uuid);
    }
    return slot;
  }

 private:
  static constexpr int vacant = -1;

  int& slot_of(const GpuUuid& uuid) {
    const std::size_t mask = slots_.size() - 1;
    const auto holds_another = [&](int slot) {
      // GCC inlines this, but not the comparison of two arrays.
      return slot != vacant &&
             std::memcmp(known_[slot].bytes.data(), uuid.bytes.data(), sizeof uuid.bytes) != 0;
    };
    std::size_t at = std::hash<GpuUuid>{}(uuid)&mask;
    while (holds_another(slots_[at])) at = (at + 1) & mask;
    return slots_[at];
  }

  void grow() {
    slots_.assign(std::max<std::size_t>(64, slots_.size() * 2), vacant);
    for (int number = 0; number < count(); ++number) slot_of(known_[number]) = number;
  }

  std::vector<int> slots_;  // Its size is a power of two.
  std::vector<GpuUuid> known_;
};

}  // namespace

ViewGraph::ViewGraph(std::span<const std::vector<GpuUuid>> views)
    : leader_(views.size()), groups_(views.size()) {
  number_gpus(views);
  find_groups();
}

void ViewGraph::number_gpus(std::span<const std::vector<GpuUuid>> views) {
  starts_.reserve(views.size() + 1);
  starts_.push_back(0);
  for (const auto& uuids : views) starts_.push_back(starts_.back() + uuids.size());
  entries_.reserve(starts_.back());
  GpuNumbers numbers;
  for (const auto& uuids : views) {
    for (const GpuUuid& uuid : uuids) entries_.push_back(numbers.number_of(uuid));
  }
  gpu_count_ = numbers.count();
}

// Union-find, in which a link always leads to a lower rank.
void ViewGraph::find_groups() {
  std::iota(leader_.begin(), leader_.end(), 0);
  const auto root = [&](int rank) {
    while (leader_[rank] != rank) rank = leader_[rank] = leader_[leader_[rank]];
    return rank;
  };
  std::vector<int> first_to_see;
  first_to_see.reserve(gpu_count_);
  for (int rank = 0; rank < rank_count(); ++rank) {
    for (const int gpu : view(rank)) {
      if (gpu == std::ssize(first_to_see)) first_to_see.push_back(rank);
      const int ours = root(rank), theirs = root(first_to_see[gpu]);
      leader_[std::max(ours, theirs)] = std::min(ours, theirs);
    }
  }
  for (int rank = 0; rank < rank_count(); ++rank) {
    leader_[rank] = root(rank);
    groups_[leader_[rank]].entries += view(rank).size();
  }
  for (const int rank : first_to_see) ++groups_[leader_[rank]].gpus;
}

}  // namespace gputopo
