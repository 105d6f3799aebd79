#include "plan/assign/view_graph.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

namespace gputopo {
namespace {

// An open hash table, since std::unordered_map allocates once for each of millions of GPUs.
class GpuNumbers {
 public:
  int count() const { return count_; }

  // Where ranks are dealt to nodes in turn, each look-up misses the cache, so they are overlapped.
  void append_numbers(const std::vector<GpuUuid>& uuids, std::vector<int>& numbers) {
    while ((count_ + uuids.size()) * 4 > slots_.size() * 3) grow();
    hashes_.clear();
    for (const GpuUuid& uuid : uuids) {
      hashes_.push_back(std::hash<GpuUuid>{}(uuid));
      __builtin_prefetch(&slots_[hashes_.back() & (slots_.size() - 1)]);
    }
    for (std::size_t at = 0; at < uuids.size(); ++at) {
      Slot& slot = slot_of(uuids[at], hashes_[at]);
      if (slot.number == vacant) slot = {uuids[at].bytes, count_++};
      numbers.push_back(slot.number);
    }
  }

 private:
  static constexpr int vacant = -1;

  struct Slot {
    decltype(GpuUuid::bytes) bytes{};
    int number = vacant;
  };

  Slot& slot_of(const GpuUuid& uuid, std::size_t hash) {
    for (;; ++hash) {
      Slot& slot = slots_[hash & (slots_.size() - 1)];
      if (slot.number == vacant ||
          std::memcmp(slot.bytes.data(), uuid.bytes.data(), sizeof uuid.bytes) == 0) {
        return slot;
      }
    }
  }

  void grow() {
    const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(slots_.size() * 2));
    for (const Slot& slot : old) {
      const GpuUuid uuid{slot.bytes};
      if (slot.number != vacant) slot_of(uuid, std::hash<GpuUuid>{}(uuid)) = slot;
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(64);  // Always a power of two.
  std::vector<std::size_t> hashes_;
  int count_ = 0;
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
  for (const auto& uuids : views) numbers.append_numbers(uuids, entries_);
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
    int joined = rank;
    for (const int gpu : view(rank)) {
      if (gpu == std::ssize(first_to_see)) first_to_see.push_back(rank);
      if (first_to_see[gpu] == joined) continue;
      joined = first_to_see[gpu];
      const int ours = root(rank), theirs = root(joined);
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
