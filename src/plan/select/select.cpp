#include "gputopo/select.hpp"

#include <fmt/format.h>

#include <array>
#include <map>
#include <numeric>
#include <tuple>

#include "base/text.hpp"
#include "gputopo/error.hpp"
#include "plan/measured/flaws.hpp"
#include "plan/measured/pair_figures.hpp"
#include "plan/select/neighbourhood.hpp"
#include "plan/select/pair_search.hpp"
#include "plan/select/pair_table.hpp"
#include "plan/select/ring_search.hpp"
#include "plan/select/select.hpp"

namespace gputopo {
namespace {

std::vector<int> candidates_for(const Topology& topology, const SelectRequest& request) {
  std::vector<int> candidates = topology.gpu_indices();
  std::erase_if(candidates, [&](int index) {
    return has(request.exclude, index) || (request.allowed && !has(*request.allowed, index));
  });
  for (const int index : request.require) {
    if (!has(candidates, index)) {
      throw Unavailable(fmt::format("GPU {} is required, but the job may not use it", index));
    }
  }
  const std::int64_t wanted = std::int64_t{request.count} * request.groups;
  if (wanted > count_of(candidates)) {
    const std::string supply =
        candidates.size() == topology.gpus().size()
            ? fmt::format("{} has {}", topology.name(), candidates.size())
            : fmt::format("{} of the {} in {} can be used{}", candidates.size(),
                          topology.gpus().size(), topology.name(),
                          candidates.empty() ? "" : " (" + range_list(candidates) + ")");
    throw Unavailable(fmt::format("{} asked for, but {}", counted(wanted, "GPU"), supply));
  }
  return candidates;
}

Selection single_gpus(const Topology& topology, const SelectRequest& request, Selection selection) {
  const std::vector<int>& candidates = selection.candidates;
  std::vector<int> chosen;
  for (int one = 0; one < count_of(candidates); ++one) {
    if (has(request.require, candidates[one])) chosen.push_back(one);
  }
  if (request.objective == Objective::ring) {
    const PairTable pairs(topology, job_of(topology, candidates));
    Neighbourhood(topology, pairs).add_singles(request.groups, chosen);
  }
  for (int one = 0; count_of(chosen) < request.groups; ++one) {
    if (!has(chosen, one)) chosen.push_back(one);
  }
  for (const int one : sorted_unique(chosen)) selection.groups.push_back({{candidates[one]}});
  selection.all_equal = true;
  return selection;
}

// Keeps the GPUs with the fewest faults that suffice, and requires those with fewer still. One GPU
// alone has no score to weigh against a lack of figures, so there that counts too.
void keep_soundest(const Topology& topology, SelectRequest& request, std::vector<int>& candidates) {
  std::map<int, std::pair<int, bool>> blame;
  for (const MeasuredFlaw& flaw : flaws_for(topology, 1)) {
    blame[flaw.a].first += flaw.kind == FlawKind::faulty_gpu ? 1 : 0;
    if (flaw.kind == FlawKind::unmeasured) blame[flaw.a].second = request.count == 1;
  }
  for (const int gpu : request.require) blame[gpu] = {-1, false};
  std::vector<int> ranked = candidates;
  std::ranges::sort(ranked, {}, [&](int gpu) { return blame[gpu]; });
  const auto worst = std::max(blame[ranked[request.count * request.groups - 1]], {0, false});
  std::erase_if(candidates, [&](int gpu) { return blame[gpu] > worst; });
  request.require = those_that(candidates, [&](int gpu) { return blame[gpu] < worst; });
}

// A sound pair gets a bonus that no difference in rates outweighs, so the fewest faults come first.
Square<double> weights_with_flaws(const PairTable& pairs, const FlawTable& flaws, int group_size) {
  const int count = pairs.peak.size();
  double least = unlimited, most = 0;
  bool has_faults = false;
  Square<double> weights(count);
  for (int a = 0; a < count; ++a) {
    for (int b = 0; b < a; ++b) {
      const double share = flaws.share(a, b);
      has_faults = has_faults || share == 0;
      weights(a, b) = weights(b, a) = pairs.peak(a, b) * (share == 0 ? 1 : share);
      least = std::min(least, weights(a, b));
      most = std::max(most, weights(a, b));
    }
  }
  const double bonus = most + (most - least) * group_size * (group_size - 1) / 2;
  for (int a = 0; a < count && has_faults; ++a) {
    for (int b = 0; b < count; ++b) weights(a, b) += a != b && flaws.share(a, b) > 0 ? bonus : 0;
  }
  return weights;
}

// The search ranks by other figures than the scores that are given, so its gap is carried over.
void set_bound(const SearchResult& result, Selection& selection) {
  const double score =
      *std::ranges::min(selection.groups, {}, [](const Group& group) {
         return std::tuple(-static_cast<int>(group.hop_class), group.attained, group.score);
       }).score;
  const auto without_ties = [](const Merit& merit) {
    return Merit{.tier = merit.tier, .score = merit.score, .faults = merit.faults};
  };
  selection.optimal =
      !result.open || compare(without_ties(*result.open), without_ties(result.weakest)) <= 0;
  selection.bound = score;
  if (selection.optimal || result.open->score <= result.weakest.score) return;
  selection.bound = selection.objective == Objective::ring
                        ? score * result.open->score / result.weakest.score
                        : score + result.open->score - result.weakest.score;
}

// It has no groups if no ring joins so many of the candidates.
Selection select_among(const Topology& topology, const SelectRequest& request,
                       std::vector<int> candidates) {
  Selection selection{.objective = request.objective, .candidates = std::move(candidates)};
  if (request.count == 1) return single_gpus(topology, request, std::move(selection));
  const bool by_rings = request.objective == Objective::ring;
  const bool by_mean = request.objective == Objective::mean;
  const PairTable pairs(topology, job_of(topology, selection.candidates));
  const FlawTable flaws(topology, pairs.candidates, request.count);
  SearchSpace space{
      .weights = by_rings ? pairs.peak : weights_with_flaws(pairs, flaws, request.count),
      .size = request.count,
      .groups = request.groups,
      .step_limit = request.step_limit};
  for (const int index : selection.candidates) {
    space.required.push_back(has(request.require, index) ? 1 : 0);
  }
  const SearchResult result =
      by_rings ? search_by_rings(topology, pairs, flaws, space) : search_by_pairs(space, by_mean);
  if (result.groups.empty()) return selection;
  space.weights = pairs.peak;
  for (std::size_t i = 0; i < result.groups.size(); ++i) {
    const std::vector<int>& members = result.groups[i];
    Group& group = selection.groups.emplace_back();
    for (const int member : members) group.gpus.push_back(selection.candidates[member]);
    group.score =
        by_rings ? best_rings(topology, group.gpus).peak : pair_score(space, members, by_mean);
    group.hop_class = static_cast<HopClass>(result.merits[i].tier);
    if (by_rings) group.attained = result.merits[i].score / flaws.toll_of(members).share;
  }
  set_bound(result, selection);
  selection.all_equal = std::ranges::count(space.twin, -1) == 1;
  return selection;
}

bool can_run(const Topology& topology, const Selection& selection) {
  return !selection.groups.empty() &&
         std::ranges::none_of(flaws_within(topology, selection.groups), [&](const auto& flaw) {
           return own_figure(topology, flaw.a, flaw.b) == 0.0;
         });
}

}  // namespace

std::string_view name_of(Objective objective) {
  return std::array{"ring", "mean", "min"}.at(static_cast<int>(objective));
}

Objective parse_objective(std::string_view name) {
  for (const Objective objective : {Objective::ring, Objective::mean, Objective::min}) {
    if (name_of(objective) == name) return objective;
  }
  throw InputError(fmt::format("unknown objective {}; use ring, mean or min", in_quotes(name)));
}

Group score_gpus(const Topology& topology, std::vector<int> gpus, Objective objective) {
  const Job job = job_of(topology, gpus);
  Group group{sorted_unique(std::move(gpus))};
  const int size = count_of(job);
  if (size < 2) return group;
  if (objective == Objective::ring) {
    const RingSet rings = best_rings(topology, group.gpus);
    return {group.gpus, rings.peak, rings.hop_class, attained_rings(topology, group.gpus).peak};
  }
  std::vector<int> all(size);
  std::iota(all.begin(), all.end(), 0);
  group.score = pair_score({PairTable(topology, job).peak}, all, objective == Objective::mean);
  return group;
}

void check_consistent(const SelectRequest& request) {
  if (request.count < 1) throw InputError("the number of GPUs must be 1 or more");
  if (request.groups < 1) throw InputError("the number of groups must be 1 or more");
  for (const int index : request.require) {
    if (has(request.exclude, index)) {
      throw InputError(fmt::format("GPU {} is both required and excluded; drop one", index));
    }
  }
  const auto required = count_of(sorted_unique(request.require));
  if (required > std::int64_t{request.count} * request.groups) {
    throw InputError(fmt::format("{} are required, but only {} asked for; ask for more",
                                 counted(required, "GPU"), request.count * request.groups));
  }
}

Selection select_gpus(const Topology& topology, const SelectRequest& request) {
  check_consistent(request);
  for (const auto* listed : {&request.exclude, &request.require}) {
    for (const int index : *listed) topology.gpu(index);
  }
  const std::vector<int> candidates = candidates_for(topology, request);
  SelectRequest narrowed = request;
  std::vector<int> soundest = candidates;
  keep_soundest(topology, narrowed, soundest);
  Selection selection = select_among(topology, narrowed, soundest);
  // The soundest may be spread over hosts that no fabric joins, or hold a pair that cannot copy.
  if ((soundest != candidates || narrowed.require != sorted_unique(request.require)) &&
      !can_run(topology, selection)) {
    Selection wider = select_among(topology, request, candidates);
    if (selection.groups.empty() || can_run(topology, wider)) selection = std::move(wider);
  }
  if (!selection.groups.empty()) return selection;
  throw Unavailable(fmt::format("no ring joins {}: the hosts of {} have no common fabric",
                                counted(request.count, "GPU"), topology.name()));
}

}  // namespace gputopo
