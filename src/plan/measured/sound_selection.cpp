#include "plan/measured/sound_selection.hpp"

#include <fmt/format.h>

#include <set>

#include "gputopo/error.hpp"
#include "gputopo/measured_topology.hpp"
#include "util/collections.hpp"
#include "util/text.hpp"

namespace gputopo {
namespace {

using Flaws = std::vector<FlawedPair>;

Flaws flaws_within(Flaws faults, const std::vector<Group>& groups) {
  std::erase_if(faults, [&](const FlawedPair& pair) {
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

/// Branches on which GPU of a flawed pair is left out.
struct SoundSearch {
  const Topology& topology;
  Flaws avoided;
  int most_retries;
  std::optional<Selection> best;
  std::set<std::vector<int>> tried;
  bool complete = true;

  void improve(const SelectRequest& request, const Selection& found) {
    complete = complete && found.optimal;
    if (best && weakest_merit(found) <= weakest_merit(*best)) return;
    const auto faults = flaws_within(avoided, found.groups);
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

// Nothing if `first` has none of the flaws, or if no choice without them is found.
std::optional<Selection> without_flaws(SoundSearch search, const SelectRequest& request,
                                       const Selection& first) {
  search.improve(request, first);
  if (!search.best || search.tried.empty()) return std::nullopt;
  Selection sound = std::move(*search.best);
  // Several groups could also have kept a pair apart with neither left out.
  sound.optimal = search.complete && request.groups == 1;
  if (!sound.optimal) sound.bound = std::max(first.bound, sound.bound);
  return sound;
}

// Their rates are a guess that may be far too high, so a choice of nearly that score is better.
std::optional<Selection> without_doubts(const Topology& topology, SelectRequest request,
                                        const Selection& doubted) {
  constexpr int most_retries = 8;
  const Flaws unmeasured = flawed_pairs(topology, Flaw::unmeasured);
  std::optional<Selection> surer;
  if (!flaws_within(unmeasured, doubted.groups).empty()) {
    for (const FlawedPair& gpu : unmeasured) {
      if (!has(request.require, gpu.a)) request.exclude.push_back(gpu.a);
    }
    try {
      surer = select_gpus(topology, request);
    } catch (const Unavailable&) {
      return std::nullopt;
    }
  }
  Flaws pairs = flawed_pairs(topology, Flaw::faulty_pair);
  const Flaws faults = pairs;
  for (FlawedPair& slow : flawed_pairs(topology, Flaw::slow_pair)) pairs.push_back(std::move(slow));
  if (auto better =
          without_flaws({topology, pairs, most_retries}, request, surer.value_or(doubted))) {
    surer = std::move(better);
  }
  if (!surer || !flaws_within(faults, surer->groups).empty()) return std::nullopt;
  auto least = weakest_merit(doubted);
  least.second *= near_share;
  return weakest_merit(*surer) >= least ? surer : std::nullopt;
}

}  // namespace

Selection select_sound_gpus(const Topology& topology, const SelectRequest& request) {
  constexpr int most_retries = 32;
  const Selection first = select_gpus(topology, request);
  if (!is_measured(topology)) return first;
  const SoundSearch search{topology, flawed_pairs(topology, Flaw::faulty_pair), most_retries};
  const Selection sound = without_flaws(search, request, first).value_or(first);
  return without_doubts(topology, request, sound).value_or(sound);
}

std::vector<std::string> fault_warnings(const Topology& topology,
                                        const std::vector<Group>& groups) {
  constexpr int most_named = 8;
  std::vector<std::string> lines;
  for (const FlawedPair& pair : flaws_within(flawed_pairs(topology, Flaw::faulty_pair), groups))
    lines.push_back(pair.sentence);
  lines.erase(std::unique(lines.begin(), lines.end()), lines.end());
  if (const int more = count_of(lines) - most_named; more > 0) {
    lines.resize(most_named);
    lines.push_back(counted(more, "more faulty pair") + "; 'gputopo report' shows them");
  }
  return lines;
}

std::vector<std::string> doubt_warnings(const Topology& topology,
                                        const std::vector<Group>& groups) {
  std::vector<std::string> lines;
  if (const Flaws slow = flaws_within(flawed_pairs(topology, Flaw::slow_pair), groups);
      !slow.empty()) {
    lines.push_back(
        fmt::format("the score may be too high, since {} slower than the links on the way: {}",
                    counted(count_of(slow), "pair") + (slow.size() == 1 ? " was" : " were"),
                    slow.front().sentence));
  }
  std::vector<int> unmeasured;
  for (const FlawedPair& gpu : flaws_within(flawed_pairs(topology, Flaw::unmeasured), groups)) {
    unmeasured.push_back(gpu.a);
  }
  if (!unmeasured.empty())
    lines.push_back("there is no figure for GPU " + range_list(sorted_unique(unmeasured)));
  return lines;
}

}  // namespace gputopo
