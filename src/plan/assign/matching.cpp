#include "plan/assign/matching.hpp"

#include <cstddef>
#include <limits>
#include <utility>

namespace gputopo {
namespace {

// Serves ranks along augmenting paths: one rank takes the GPU of a second, which moves to that of
// a third, and so on to a free GPU. A rank that has been served never ends up without one.
class Matcher {
 public:
  explicit Matcher(const ViewGraph& graph)
      : graph_(graph),
        gpu_of_(graph.rank_count(), unmatched),
        gpus_(graph.gpu_count()),
        served_in_(graph.rank_count()) {}

  const std::vector<int>& gpu_of() const { return gpu_of_; }
  std::size_t steps() const { return steps_; }

  // Grows disjoint breadth-first trees, one from each waiting rank, and serves each rank whose
  // tree reaches a free GPU. False means that none of them can ever be served.
  bool serve_some(std::span<const int> waiting) {
    ++search_;
    queue_.clear();
    for (const int rank : waiting) queue_.push_back({rank, rank});
    bool served = false;
    for (std::size_t at = 0; at < queue_.size(); ++at) {  // NOLINT(modernize-loop-convert): grows
      const Branch branch = queue_[at];
      if (served_in_[branch.root] == search_ || !extend(branch)) continue;
      served_in_[branch.root] = search_;
      served = true;
    }
    // No path leads out of these GPUs, so later searches skip them, and failures cost linear time.
    for (std::size_t at = waiting.size(); !served && at < queue_.size(); ++at) {
      gpus_[gpu_of_[queue_[at].rank]].reached_in = dead_end;
    }
    return served;
  }

 private:
  static constexpr int dead_end = std::numeric_limits<int>::max();

  struct Branch {
    int rank;
    int root;
  };
  struct GpuState {
    int owner = unmatched;
    int reached_in = 0;  // The latest search to come here.
    int reached_from = unmatched;
  };

  bool extend(Branch branch) {
    for (const int gpu : graph_.view(branch.rank)) {
      ++steps_;
      GpuState& state = gpus_[gpu];
      if (state.reached_in >= search_) continue;
      state.reached_in = search_;
      state.reached_from = branch.rank;
      if (state.owner == unmatched) {
        shift_towards(gpu);
        return true;
      }
      queue_.push_back({state.owner, branch.root});
    }
    return false;
  }

  void shift_towards(int free_gpu) {
    for (int gpu = free_gpu; gpu != unmatched;) {
      const int rank = gpus_[gpu].reached_from;
      gpus_[gpu].owner = rank;
      std::swap(gpu, gpu_of_[rank]);
    }
  }

  const ViewGraph& graph_;
  std::vector<int> gpu_of_;
  std::vector<GpuState> gpus_;
  std::vector<int> served_in_;
  std::vector<Branch> queue_;
  int search_ = 0;
  std::size_t steps_ = 0;
};

// No search takes more steps than its group has entries, so this covers 64 ranks that see 64 GPUs.
std::size_t steps_allowed_in_order(const ViewGraph::Group& group) {
  return (std::size_t{1} << 18) + group.entries;
}

}  // namespace

// Serving one rank at a time puts lower ranks first, but takes quadratic time on some long chains
// of overlaps. So the rest of a group that has used up its steps is served many at a time.
std::vector<int> match_ranks_to_gpus(const ViewGraph& graph) {
  Matcher matcher(graph);
  std::vector<std::size_t> steps_by_leader(graph.rank_count());
  std::vector<int> waiting;
  for (int rank = 0; rank < graph.rank_count(); ++rank) {
    std::size_t& used = steps_by_leader[graph.leader(rank)];
    if (used > steps_allowed_in_order(graph.group(rank))) {
      waiting.push_back(rank);
      continue;
    }
    const std::size_t before = matcher.steps();
    matcher.serve_some({&rank, 1});
    used += matcher.steps() - before;
  }
  while (matcher.serve_some(waiting)) {
    std::erase_if(waiting, [&](int rank) { return matcher.gpu_of()[rank] != unmatched; });
  }
  return matcher.gpu_of();
}

}  // namespace gputopo
