#include "plan/measured/sound_selection.hpp"

#include <set>

#include "gputopo/error.hpp"
#include "util/collections.hpp"
#include "util/text.hpp"

namespace gputopo {
namespace {

constexpr int most_retries = 32;

std::vector<FaultyPair> faults_within(const Topology& topology, const std::vector<Group>& groups) {
  std::vector<FaultyPair> faults = faulty_pairs(topology);
  std::erase_if(faults, [&](const FaultyPair& pair) {
    return std::ranges::none_of(groups, [&](const Group& group) {
      return has(group.gpus, pair.a) && has(group.gpus, pair.b);
    });
  });
  return faults;
}

auto weakest_merit(const Selection& selection) {
  std::vector<std::pair<int, double>> merits;
  for (const Group& group : selection.groups) {
    merits.emplace_back(-static_cast<int>(group.hop_class), group.score.value_or(0));
  }
  return std::ranges::min(merits);
}

/// Branches on which GPU of a faulty pair is left out.
struct SoundSearch {
  const Topology& topology;
  std::optional<Selection> best;
  std::set<std::vector<int>> tried;
  bool complete = true;

  void improve(const SelectRequest& request, const Selection& found) {
    complete = complete && found.optimal;
    if (best && weakest_merit(found) <= weakest_merit(*best)) return;
    const auto faults = faults_within(topology, found.groups);
    if (faults.empty()) {
      best = found;
      return;
    }
    const auto blame = [&](int gpu) {
      return std::ranges::count_if(faults, [&](auto& f) { return f.a == gpu || f.b == gpu; });
    };
    const auto [less, more] = std::minmax(faults.front().a, faults.front().b,
                                          [&](int a, int b) { return blame(a) < blame(b); });
    leave_out(request, more);
    leave_out(request, less);
  }

  void leave_out(SelectRequest request, int gpu) {
    if (has(request.require, gpu)) return;
    request.exclude.push_back(gpu);
    complete = complete && count_of(tried) < most_retries;
    if (count_of(tried) >= most_retries || !tried.insert(sorted_unique(request.exclude)).second) {
      return;
    }
    try {
      improve(request, select_gpus(topology, request));
    } catch (const Unavailable&) {
      return;  // too few are left
    }
  }
};

}  // namespace

Selection select_sound_gpus(const Topology& topology, const SelectRequest& request) {
  Selection first = select_gpus(topology, request);
  SoundSearch search{topology};
  search.improve(request, first);
  if (!search.best || search.tried.empty()) return first;
  Selection sound = std::move(*search.best);
  // Several groups could also have kept a pair apart with neither left out.
  sound.optimal = search.complete && request.groups == 1;
  if (!sound.optimal) sound.bound = std::max(first.bound, sound.bound);
  return sound;
}

std::vector<std::string> fault_warnings(const Topology& topology,
                                        const std::vector<Group>& groups) {
  constexpr int most_named = 8;
  std::vector<std::string> lines;
  for (const FaultyPair& pair : faults_within(topology, groups)) lines.push_back(pair.fault);
  lines.erase(std::unique(lines.begin(), lines.end()), lines.end());
  if (const int more = count_of(lines) - most_named; more > 0) {
    lines.resize(most_named);
    lines.push_back(counted(more, "more faulty pair") + "; 'gputopo report' shows them");
  }
  return lines;
}

}  // namespace gputopo
