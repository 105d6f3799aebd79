#include "plan/measured/flaws.hpp"

#include <fmt/format.h>

#include <map>

#include "base/collections.hpp"
#include "base/text.hpp"
#include "plan/measured/pair_figures.hpp"

namespace gputopo {
namespace {

constexpr int ring_of_all_pairs = 3;  // the largest ring that crosses each of its pairs

Flaws flaws_of_kind(Flaws flaws, FlawKind kind) {
  std::erase_if(flaws, [&](const MeasuredFlaw& flaw) { return flaw.kind != kind; });
  return flaws;
}

std::vector<std::string> named_faults(const Flaws& flaws, FlawKind kind) {
  constexpr int most_named = 8;
  std::vector<std::string> lines;
  for (const MeasuredFlaw& flaw : flaws_of_kind(flaws, kind)) lines.push_back(flaw.description);
  lines.erase(std::unique(lines.begin(), lines.end()), lines.end());
  if (const int more = count_of(lines) - most_named; more > 0) {
    lines.resize(most_named);
    lines.push_back(
        counted(more, kind == FlawKind::faulty_pair ? "more faulty pair" : "more fault") +
        "; 'gputopo report' shows them");
  }
  return lines;
}

// The GPUs that would have brought a flaw into the choice, and the gravest such flaw.
std::optional<std::string> avoided_flaws(const Topology& topology, const std::vector<Group>& groups,
                                         const std::vector<int>& offered, const Flaws& held) {
  const int size = count_of(groups.front().gpus);
  std::vector<int> chosen, without;
  for (const Group& group : groups) append(chosen, group.gpus);
  std::optional<MeasuredFlaw> gravest;
  for (const MeasuredFlaw& flaw : flaws_for(topology, size)) {
    const int out = has(chosen, flaw.a) ? flaw.b : flaw.a;
    const bool beside_choice = flaw.a == flaw.b || has(chosen, flaw.a) || has(chosen, flaw.b);
    if (has(chosen, out) || !has(offered, out) || !beside_choice) continue;
    // A fault of the whole node is no reason to prefer one GPU.
    if (flaw.kind == FlawKind::faulty_gpu &&
        std::ranges::count(held, flaw.description, &MeasuredFlaw::description) > 0) {
      continue;
    }
    without.push_back(out);
    if (!gravest || share_kept(flaw.kind, size) < share_kept(gravest->kind, size)) gravest = flaw;
  }
  if (!gravest) return std::nullopt;
  return fmt::format("the choice is made without GPU {}: {}", range_list(sorted_unique(without)),
                     gravest->kind == FlawKind::unmeasured
                         ? fmt::format("there is no figure for GPU {}", gravest->a)
                         : gravest->description);
}

}  // namespace

Flaws flaws_for(const Topology& topology, int group_size) {
  Flaws flaws;
  std::multimap<PartId, int> gpus;
  for (const Gpu& gpu : topology.gpus()) gpus.emplace(gpu.part, gpu.index);
  for (const MeasuredFlaw& flaw : topology.description().flaws) {
    const Gpu* one = topology.find_gpu(flaw.a);
    const Gpu* other = topology.find_gpu(flaw.b);
    if (!one || !other || (group_size == 1 && one != other)) continue;
    // A larger ring need not use a given pair, and off a switch even healthy pairs differ widely.
    if (flaw.kind == FlawKind::slow_pair && group_size > ring_of_all_pairs &&
        topology.route(*one, *other).kind != PathKind::switched) {
      continue;
    }
    for (auto [a, last_a] = gpus.equal_range(one->part); a != last_a; ++a) {
      for (auto [b, last_b] = gpus.equal_range(other->part); b != last_b; ++b) {
        if ((a == b) != (one == other)) continue;
        flaws.push_back({flaw.kind, a->second, b->second, flaw.description});
      }
    }
  }
  return flaws;
}

Flaws flaws_within(const Topology& topology, const std::vector<Group>& groups) {
  Flaws flaws = flaws_for(topology, count_of(groups.front().gpus));
  std::erase_if(flaws, [&](const MeasuredFlaw& flaw) {
    return std::ranges::none_of(groups, [&](const Group& group) {
      return has(group.gpus, flaw.a) && has(group.gpus, flaw.b);
    });
  });
  return flaws;
}

std::vector<int> gpus_with(const Topology& topology, FlawKind kind) {
  std::vector<int> gpus;
  for (const MeasuredFlaw& flaw : flaws_of_kind(flaws_for(topology, 2), kind))
    gpus.insert(gpus.end(), {flaw.a, flaw.b});
  return sorted_unique(std::move(gpus));
}

int faults_within(const Topology& topology, const std::vector<Group>& groups) {
  const Flaws held = flaws_within(topology, groups);
  return count_of(flaws_of_kind(held, FlawKind::faulty_gpu)) +
         count_of(flaws_of_kind(held, FlawKind::faulty_pair));
}

double share_kept(FlawKind kind, int group_size) {
  constexpr double tie_share = 0.99;  // measured links are never quite equal
  if (kind == FlawKind::faulty_pair || kind == FlawKind::faulty_gpu) return 0;
  return kind == FlawKind::slow_pair && group_size > ring_of_all_pairs ? tie_share : near_share;
}

std::vector<std::string> fault_warnings(const Topology& topology,
                                        const std::vector<Group>& groups) {
  const Flaws held = flaws_within(topology, groups);
  std::vector<std::string> lines = named_faults(held, FlawKind::faulty_gpu);
  append(lines, named_faults(held, FlawKind::faulty_pair));
  return lines;
}

std::vector<std::string> flaw_warnings(const Topology& topology, const std::vector<Group>& groups,
                                       const std::vector<int>& offered) {
  const Flaws held = flaws_within(topology, groups);
  std::vector<std::string> lines;
  if (auto avoided = avoided_flaws(topology, groups, offered, held)) lines.push_back(*avoided);
  for (const std::string& fault : named_faults(held, FlawKind::faulty_gpu))
    lines.push_back("the choice holds what the check fails: " + fault);
  for (const std::string& fault : named_faults(held, FlawKind::faulty_pair))
    lines.push_back("the choice holds a faulty pair: " + fault);
  if (const Flaws slow = flaws_of_kind(held, FlawKind::slow_pair); !slow.empty()) {
    lines.push_back(
        fmt::format("the score may be too high, since {} slower than the links on the way: {}",
                    counted(count_of(slow), "pair") + (slow.size() == 1 ? " was" : " were"),
                    slow.front().description));
  }
  std::vector<int> unmeasured;
  for (const MeasuredFlaw& gpu : flaws_of_kind(held, FlawKind::unmeasured))
    unmeasured.push_back(gpu.a);
  if (!unmeasured.empty())
    lines.push_back("there is no figure for GPU " + range_list(sorted_unique(unmeasured)));
  return lines;
}

}  // namespace gputopo
