#include "render/plans_text.hpp"

#include <fmt/format.h>

#include <tuple>

#include "base/collections.hpp"
#include "base/text.hpp"
#include "gputopo/error.hpp"
#include "gputopo/measured_topology.hpp"
#include "plan/measured/flaws.hpp"
#include "plan/measured/pair_figures.hpp"
#include "render/topology_text.hpp"

namespace gputopo {
namespace {

std::string score_text(const Topology& topology, const Group& group, Objective objective) {
  const char* name = objective == Objective::ring   ? "ring"
                     : objective == Objective::mean ? "mean pair"
                                                    : "lowest pair";
  const std::string_view hops = over_hops(topology, group.hop_class);
  if (is_measured(topology)) {
    return fmt::format("measured {} rate {} GB/s{}", name, figure(*group.score), hops);
  }
  return fmt::format("{} peak {} GB/s{}", name, figure(*group.score), hops);
}

std::string weakest_pair_text(const Topology& topology, const std::vector<int>& gpus) {
  std::string text;
  double least = 0;
  for (const int a : gpus) {
    for (const int b : gpus) {
      if (b <= a) continue;
      const Route route = topology.route(topology.gpu(a), topology.gpu(b));
      const std::optional<double> own = own_figure(topology, a, b);
      // What its links carried for others is only assumed of a pair without a figure.
      Rate peak = own ? Rate{*own, Origin::reported} : route.peak.value_or(Rate{});
      if (!own && is_measured(topology)) peak.origin = Origin::assumed;
      if (!text.empty() && peak.gbps >= least) continue;
      least = peak.gbps;
      text = fmt::format("weakest pair {} and {} at {} GB/s", a, b,
                         route.peak ? format_rate(peak) : "?");
      // A rate that is given for a pair says nothing of its wires.
      const auto is_given = [&](Step step) {
        return topology.links()[step.link].kind == LinkKind::given;
      };
      if (std::ranges::none_of(route.steps, is_given))
        text += fmt::format(" ({})", name_of(route.kind));
    }
  }
  return text;
}

const Group& weakest_of(const std::vector<Group>& groups) {
  return *std::ranges::min_element(groups, {}, [](const Group& group) {
    return std::tuple(-static_cast<int>(group.hop_class), group.attained, group.score);
  });
}

// A mask or --exclude may have taken the machine's first ones.
std::string first_gpus_name(const Topology& topology, const std::vector<int>& gpus) {
  const bool machines_first =
      std::ranges::equal(gpus, topology.gpus().first(gpus.size()), {}, {}, &Gpu::index);
  return machines_first ? fmt::format("the first {} GPUs", gpus.size())
                        : "GPUs " + range_list(gpus);
}

std::string hosts_text(const Topology& topology, const std::vector<int>& gpus) {
  std::vector<int> hosts;
  for (const int gpu : gpus) hosts.push_back(topology.part(topology.gpu(gpu).part).host);
  const int count = count_of(sorted_unique(hosts));
  return count > 1 ? fmt::format(", on {} hosts", count) : "";
}

std::vector<int> gpus_left_over(const Selection& selection) {
  std::vector<int> left = selection.candidates;
  for (const Group& group : selection.groups) {
    std::erase_if(left, [&](int gpu) { return has(group.gpus, gpu); });
  }
  return left;
}

std::string gain_text(const Topology& topology, const Selection& selection, const Group& theirs,
                      const std::string& name) {
  constexpr double least_gain = 0.005;
  const Group& ours = weakest_of(selection.groups);
  const std::string their_score = score_text(topology, theirs, selection.objective);
  const double by_score = *theirs.score > 0 ? *ours.score / *theirs.score - 1 : 0;
  const double by_rank = ours.attained ? *ours.attained / *theirs.attained - 1 : by_score;
  if (by_rank < least_gain) return fmt::format("{} would give {}", name, their_score);
  const bool scores_tell = by_score >= least_gain;
  const double gain = scores_tell ? by_score : by_rank;
  const char* lead = scores_tell ? "" : "that should attain ";
  if (gain >= 9)
    return fmt::format("{}{:.0f} times as much as {} ({})", lead, gain + 1, name, their_score);
  return fmt::format("{}{:.0f}% more than {} ({})", lead, 100 * gain, name, their_score);
}

std::string comparison_text(const Topology& topology, const Selection& selection) {
  const int size = count_of(selection.groups.front().gpus);
  const int total = size * count_of(selection.groups);
  const bool among_all = selection.candidates.size() == topology.gpus().size();
  if (size == count_of(selection.candidates)) {
    return among_all ? "there is no other choice"
                     : "there is no other choice among the best GPUs on offer";
  }
  if (selection.all_equal) {
    return among_all ? "all choices are equal in score"
                     : fmt::format("all choices among GPUs {} are equal in score",
                                   range_list(selection.candidates));
  }
  std::vector<Group> plain;
  for (auto first = selection.candidates.begin(); count_of(plain) * size < total; first += size) {
    plain.push_back({{first, first + size}});
  }
  const std::string name =
      plain.size() > 1 ? "the GPUs taken in order" : first_gpus_name(topology, plain.front().gpus);
  if (std::ranges::equal(plain, selection.groups, {}, &Group::gpus, &Group::gpus)) {
    return fmt::format("no choice {}beats {}", selection.optimal ? "" : "found ", name);
  }
  // Their score would be that of their links, which they did not reach.
  if (!flaws_within(topology, plain).empty()) return "the measured figures speak against " + name;
  try {
    for (Group& group : plain) group = score_gpus(topology, group.gpus, selection.objective);
  } catch (const Unavailable&) {
    return "no ring joins " + name;
  }
  return gain_text(topology, selection, weakest_of(plain), name);
}

}  // namespace

std::string_view over_hops(const Topology& topology, HopClass hops) {
  if (hops != HopClass::pcie) return hops == HopClass::multi_hop ? " over multi-hop xGMI" : "";
  const bool own_link_to_cpu = std::ranges::any_of(topology.links(), [&](const Link& link) {
    const auto is_numa = [&](PartId id) { return topology.part(id).kind == PartKind::numa; };
    return link.kind != LinkKind::pcie && is_numa(link.a) != is_numa(link.b);
  });
  return own_link_to_cpu ? " through the CPUs" : " over PCIe";
}

std::string format_duration(double seconds) {
  if (seconds >= 1) return figure(seconds) + " s";
  if (seconds >= 1e-3) return figure(1e3 * seconds) + " ms";
  return seconds >= 1e-6 ? figure(1e6 * seconds) + " us" : figure(1e9 * seconds) + " ns";
}

std::vector<std::string> explain_selection(const Topology& topology, const Selection& selection) {
  if (!selection.groups.front().score) {
    std::vector<int> gpus;
    for (const Group& group : selection.groups) append(gpus, group.gpus);
    return {fmt::format("GPU {}: one GPU has no pairs, and so no score", range_list(gpus))};
  }
  std::vector<std::string> lines;
  for (const Group& group : selection.groups) {
    lines.push_back(fmt::format(
        "GPUs {}{}: {}; {}", range_list(group.gpus), hosts_text(topology, group.gpus),
        score_text(topology, group, selection.objective), weakest_pair_text(topology, group.gpus)));
  }
  if (const auto left = gpus_left_over(selection); selection.groups.size() > 1 && !left.empty()) {
    lines.push_back("in no group: GPU " + range_list(left));
  }
  lines.push_back(comparison_text(topology, selection));
  if (selection.optimal) return lines;
  const double gap = 100 * (*selection.bound / *weakest_of(selection.groups).score - 1);
  lines.push_back("the search stopped early; " +
                  (selection.objective == Objective::ring
                       ? fmt::format("no choice should attain over {}% more", figure(gap))
                       : fmt::format("no choice scores above {} GB/s", figure(*selection.bound))));
  return lines;
}

}  // namespace gputopo
