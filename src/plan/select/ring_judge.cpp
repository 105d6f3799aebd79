#include "plan/select/ring_judge.hpp"

#include <functional>
#include <numeric>

#include "plan/cluster/peer_access.hpp"
#include "plan/measured/shared_rates.hpp"

namespace gputopo {
namespace {

using Attachments = std::vector<std::pair<PartId, double>>;

Attachments fabric_attachments(const Topology& topology, PartId part, PartId except) {
  Attachments result;
  for (const Step step : topology.fabric_steps(part)) {
    if (topology.head(step) != except)
      result.emplace_back(topology.head(step), topology.capacity(step));
  }
  return result;
}

double host_peak(const Topology& topology, PartId part) {
  return topology.host_route(part, topology.root_of(part)).peak->gbps;
}

bool same_slot(const Topology& topology, PartId a, PartId b) {
  return topology.uplink(a)->a == topology.uplink(b)->a &&
         topology.uplink(a)->peak.gbps == topology.uplink(b)->peak.gbps &&
         host_peak(topology, a) == host_peak(topology, b);
}

Square<char> pairs_without_access(const Topology& topology, const Job& candidates) {
  Square<char> off(count_of(candidates));
  for (int a = 0; a < off.size(); ++a) {
    for (int b = 0; b < a; ++b) {
      off(a, b) = off(b, a) =
          peer_access_seen_off(topology, *candidates[a], *candidates[b]) ? 1 : 0;
    }
  }
  return off;
}

std::vector<double> best_attained_rates(const Topology& topology, const Job& candidates) {
  std::vector<double> rates(topology.links().size());
  std::vector<std::string_view> archs;
  for (const Gpu* gpu : candidates) {
    if (std::ranges::count(archs, gpu->arch) > 0) continue;
    archs.emplace_back(gpu->arch);
    for (int link = 0; link < count_of(rates); ++link) {
      rates[link] = std::max(rates[link], attained_rate(topology, topology.links()[link], *gpu));
    }
  }
  return rates;
}

}  // namespace

void prepare_ring_search(const Topology& topology, const PairTable& pairs, const FlawTable& flaws,
                         HopClass last, SearchSpace& space) {
  const int count = count_of(pairs.candidates);
  const Square<char> staged = pairs_without_access(topology, pairs.candidates);
  // Where some pair needs a GPU between, that GPU's links matter, so none of the island is a twin.
  std::vector<char> relays(count);
  std::vector<char> slot_matters(count);
  for (int a = 0; a < count; ++a) {
    for (int b = 0; b < count; ++b) {
      const PathKind kind = pairs.kind(a, b);
      const bool one_island = pairs.island[a] == pairs.island[b];
      if (one_island && kind > PathKind::switched) relays[pairs.island[a]] = 1;
      if (last == HopClass::pcie && (class_of(kind) == HopClass::pcie || staged(a, b) != 0))
        slot_matters[a] = 1;
      space.weights(a, b) =
          one_island || last == HopClass::pcie ? pairs.nearness(a, b) * flaws.share(a, b) : 0;
    }
  }
  space.twin = find_twins(space.weights, [&](int a, int b) {
    const Gpu& one = *pairs.candidates[a];
    const Gpu& other = *pairs.candidates[b];
    if (space.required[a] != space.required[b] || one.slice != other.slice ||
        one.arch != other.arch || !flaws.alike(a, b) || !rows_agree(staged, a, b)) {
      return false;
    }
    if (one.part == other.part) return true;
    return one.slice == Slice::whole && relays[pairs.island[a]] == 0 &&
           fabric_attachments(topology, one.part, other.part) ==
               fabric_attachments(topology, other.part, one.part) &&
           (slot_matters[a] + slot_matters[b] == 0 || same_slot(topology, one.part, other.part));
  });
}

RingJudge::RingJudge(const Topology& topology, const PairTable& pairs, const FlawTable& flaws,
                     const SearchSpace& space, HopClass last)
    : topology_(topology),
      pairs_(pairs),
      flaws_(flaws),
      space_(space),
      last_(last),
      mean_(space),
      hops_(topology, Rates::attained),
      rates_(best_attained_rates(topology, pairs.candidates)) {
  for (int candidate = 0; candidate < count_of(pairs.candidates); ++candidate) {
    const PartId part = pairs.candidates[candidate]->part;
    double fabric = 0, inside = 0;
    if (std::ranges::count(pairs.island, pairs.island[candidate]) > 1) {
      no_fabric_ = false;
      for (const Step step : topology.fabric_steps(part)) fabric += rates_[step.link];
      if (const auto shared = shared_link(topology, part)) fabric = rates_[shared->link];
      if (std::ranges::count(pairs.candidates, part, &Gpu::part) > 1)
        inside = topology.part(part).internal.value_or(Rate{}).gbps;
    }
    ports_.push_back(std::max(fabric, inside));
    const auto uplink = topology.uplink(part) - topology.links().data();
    const int to_host = topology.host_route(part, topology.root_of(part)).steps.front().link;
    all_links_.push_back(fabric + rates_[uplink] + (to_host == uplink ? 0 : rates_[to_host]));
  }
}

// The weakest port of the group, if the best that are left complete it.
double RingJudge::best_port_left(const Pick& pick, const std::vector<char>& taken) {
  double least = unlimited;
  for (const int member : pick.members) least = std::min(least, ports_[member]);
  if (pick.missing == 0) return least;
  offers_.clear();
  for (int other = pick.next; other < count_of(taken); ++other) {
    if (taken[other] == 0) offers_.push_back(ports_[other]);
  }
  const auto last = offers_.begin() + pick.missing - 1;
  std::nth_element(offers_.begin(), last, offers_.end(), std::greater<>());
  return std::min(least, *last);
}

// In the first class, a GPU sends only to switches and to GPUs of the job.
double RingJudge::fabric_ceiling(const Pick& pick, const std::vector<char>& taken) {
  enum : char { outside, possible, inside };
  reach_.assign(topology_.parts().size(), outside);
  const PartId first_part = pairs_.candidates[pick.members.front()]->part;
  int on_first_part = 0;
  for (int other = pick.next; other < count_of(taken) && pick.missing > 0; ++other) {
    if (taken[other] != 0) continue;
    reach_[pairs_.candidates[other]->part] = possible;
    on_first_part += pairs_.candidates[other]->part == first_part ? 1 : 0;
  }
  bool one_device = on_first_part >= pick.missing;
  for (const int member : pick.members) {
    reach_[pairs_.candidates[member]->part] = inside;
    one_device = one_device && pairs_.candidates[member]->part == first_part;
  }
  double ceiling = best_port_left(pick, taken);
  for (const int member : pick.members) {
    double sure = 0;
    offers_.clear();
    for (const Step step : topology_.fabric_steps(pairs_.candidates[member]->part)) {
      const PartId head = topology_.head(step);
      if (reach_[head] == inside || topology_.part(head).kind == PartKind::fabric_switch) {
        sure += rates_[step.link];
      } else if (reach_[head] == possible) {
        offers_.push_back(rates_[step.link]);
      }
      steps += 4;
    }
    std::ranges::sort(offers_, std::greater<>());
    offers_.resize(std::min(count_of(offers_), pick.missing));
    ceiling = std::min(ceiling, std::accumulate(offers_.begin(), offers_.end(), sure));
  }
  return one_device ? std::max(ceiling, topology_.part(first_part).internal.value_or(Rate{}).gbps)
                    : ceiling;
}

Merit RingJudge::pcie_ceiling(const Pick& pick) const {
  if (last_ != HopClass::pcie) return {Merit::unusable};
  Merit merit{static_cast<int>(HopClass::pcie)};
  std::vector<int> islands;
  for (const int member : pick.members) {
    merit.score = std::min(merit.score, all_links_[member]);
    islands.push_back(pairs_.island[member]);
  }
  merit.indirect_hops = no_fabric_ ? space_.size : std::max(2, count_of(sorted_unique(islands)));
  return merit;
}

Merit RingJudge::ceiling(const Pick& pick, const std::vector<char>& taken) {
  const Merit mean = mean_.ceiling(pick, taken);
  if (mean.tier == Merit::unusable) return mean;
  if (pick.members.empty()) {  // the best over every first member
    Merit best{Merit::unusable};
    for (int first = 0; first + space_.size <= count_of(taken); ++first) {
      Pick started = pick;
      started.members = {first};
      started.missing = pick.missing - 1;
      started.next = first + 1;
      Merit merit = ceiling(started, taken);
      merit.mean = mean.score;
      if (compare(merit, best) > 0) best = merit;
    }
    return best;
  }
  const int island = pairs_.island[pick.members.front()];
  int within = 0;
  for (const int member : pick.members) within += pairs_.island[member] == island ? 1 : 0;
  const bool together = within == count_of(pick.members);
  for (int other = pick.next; other < count_of(taken); ++other) {
    within += taken[other] == 0 && pairs_.island[other] == island ? 1 : 0;
  }
  Merit merit = together && within >= space_.size ? Merit{.score = fabric_ceiling(pick, taken)}
                                                  : pcie_ceiling(pick);
  const FlawTable::Toll toll = flaws_.toll_of(pick.members);
  merit.score *= toll.share;
  merit.mean = mean.score;
  merit.faults = toll.faults;
  return merit;
}

Merit RingJudge::rate(const std::vector<int>& group, const Merit& ceiling, const Bar& bar) {
  if (const auto known = ratings_.find(group); known != ratings_.end()) {
    if (known->second.exact || !bar.cleared_by(known->second.merit)) return known->second.merit;
  }
  const Rating rating = solve(group, ceiling.mean, bar);
  if (space_.groups > 1) ratings_[group] = rating;
  return rating.merit;
}

RingJudge::Rating RingJudge::solve(const std::vector<int>& group, double mean, const Bar& bar) {
  Job job;
  for (const int member : group) job.push_back(pairs_.candidates[member]);
  const FlawTable::Toll toll = flaws_.toll_of(group);
  const HopClass last =
      toll.faults < bar.merit.faults
          ? last_
          : static_cast<HopClass>(std::min(static_cast<int>(last_), bar.merit.tier));
  auto posed = hops_.pose(job, last, steps);
  if (!posed && last == last_) return {{Merit::unusable}, true};
  if (!posed) return {{static_cast<int>(last) + 1, unlimited, 0, mean, toll.faults}};
  const int tier = static_cast<int>(posed->hop_class);
  const auto merit_at = [&](double rate, double indirect_hops) {
    return Merit{tier, std::min(rate, posed->internal_peak) * toll.share, indirect_hops, mean,
                 toll.faults};
  };
  if (posed->stops.size() == 1) return {merit_at(unlimited, 0), true};
  const auto hope = [&](const RingSolver& solver) {
    return merit_at(solver.bound(), solver.indirect_floor());
  };

  std::string signature = posed->problem.signature();
  auto known = solvers_.find(signature);
  if (known == solvers_.end()) {
    RingSolver fresh(std::move(posed->problem), std::move(posed->first));
    steps += fresh.steps();
    if (!bar.cleared_by(hope(fresh))) return {hope(fresh)};
    // Half of the steps are kept for the cheap bounds of the remaining groups.
    if (steps > space_.step_limit / 2 && bar.merit.tier <= tier && !fresh.solved()) {
      leave_open(hope(fresh));
      return {{Merit::unusable}, true};
    }
    known = solvers_.emplace(std::move(signature), std::move(fresh)).first;
  }
  RingSolver& solver = known->second;
  while (!solver.solved() && bar.cleared_by(hope(solver))) {
    steps -= solver.steps();
    solver.refine();
    steps += solver.steps();
  }
  if (!solver.solved()) return {hope(solver)};
  if (solver.bound() > solver.peak() * (1 + 1e-9)) leave_open(hope(solver));
  return {merit_at(solver.peak(), solver.indirect_hops()), true};
}

void RingJudge::leave_open(const Merit& merit) {
  if (!open_ || compare(merit, *open_) > 0) open_ = merit;
}

}  // namespace gputopo
