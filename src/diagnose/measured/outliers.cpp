// With no wiring to go by, a slow pair proves nothing: meshes and bridges make pairs differ by
// design. But a design treats its GPUs alike, so these rules compare GPUs and not pairs.
#include <fmt/format.h>

#include <functional>
#include <map>
#include <set>

#include "base/collections.hpp"
#include "base/median.hpp"
#include "base/text.hpp"
#include "diagnose/measured/samples.hpp"
#include "gputopo/gpu_models.hpp"

namespace gputopo::diagnose {
namespace {

using SampleEnd = std::shared_ptr<const Endpoint> Sample::*;
/// Each end's samples, the fastest first.
using Profiles = std::map<std::string, SampleGroup>;

Profiles profiles_of(const SampleGroup& samples, SampleEnd side) {
  Profiles profiles;
  for (Sample* sample : samples) {
    if (!(sample->*side)->key.empty()) profiles[(sample->*side)->key].push_back(sample);
  }
  for (auto& [id, own] : profiles) {
    std::stable_sort(own.begin(), own.end(), [](auto* a, auto* b) { return a->speed > b->speed; });
  }
  return profiles;
}

std::optional<double> slot_peak(const Endpoint& end) {
  const GpuModel* model = find_gpu_model(end.model);
  if (!model) return std::nullopt;
  return model->pcie.peak();
}

// Less than this means a narrow or slow slot: a sixth of the card's own link, or PCIe 3 x2.
double slot_floor(const Endpoint& end) { return std::max(2.0, slot_peak(end).value_or(0) / 6); }

// Whether a card's own link, being older or narrower, explains why it is slower than another.
// A model that the table lacks may have any link.
bool link_explains(const Endpoint& end, double speed, const Endpoint& other, double other_speed) {
  const GpuModel* own = find_gpu_model(end.model);
  const GpuModel* faster = find_gpu_model(other.model);
  if (!own || !faster) return !end.model.empty() && !other.model.empty();
  if (own->pcie.peak() >= faster->pcie.peak()) return false;
  // On a board older than both, only the lanes differ.
  return speed > own->pcie.peak() / 2 ||
         speed > failing_share * other_speed * own->pcie.lanes / faster->pcie.lanes;
}

bool is_lesser_card(const Sample& best, SampleEnd side, const Profiles& profiles) {
  const Endpoint& end = *(best.*side);
  if (best.speed <= slot_floor(end)) return false;
  bool lesser = false;
  for (const auto& [key, samples] : profiles) {
    const Sample& other = *samples.front();
    if (best.speed > failing_share * other.speed) continue;
    if ((other.*side)->model == end.model) return false;
    lesser = lesser || link_explains(end, best.speed, *(other.*side), other.speed);
  }
  return lesser;
}

// The fast GPUs may be the only bridged ones: two of them, or four NVL cards.
bool may_lack_a_bridge(const Sample& best, SampleEnd side, int fast_ends) {
  if (best.with_host() || best.across_hosts || !best.has_peer_access()) return false;
  const std::string model = lower((best.*side)->model);
  if (contains(model, "sxm")) return false;
  if (can_fill_links(*best.matrix) && best.speed < slot_floor(*(best.*side))) return false;
  return fast_ends <= (contains(model, "nvl") ? 4 : 2);
}

// Ends whose best figure is short even of the slower pairs among the rest. Those that are slow by
// their model are added to `lesser`.
void judge_slow_ends(const SampleGroup& samples, SampleEnd side, std::set<std::string>& lesser) {
  const Profiles profiles = profiles_of(samples, side);
  if (profiles.size() < 2) return;
  std::vector<double> bests;
  for (const auto& [id, own] : profiles) bests.push_back(own.front()->speed);
  const double healthy = healthy_speed(bests);
  std::set<std::string> slow;
  for (const auto& [id, own] : profiles) {
    if (own.front()->speed <= failing_share * healthy) slow.insert(id);
  }
  std::vector<double> rest;
  for (Sample* sample : samples) {
    if (slow.contains(sample->from->key) || slow.contains(sample->to->key)) continue;
    rest.push_back(sample->speed);
    if (sample->status == Status::unchecked) sample->status = Status::pass;
  }
  std::sort(rest.begin(), rest.end());
  const bool by_best = rest.empty() || samples.front()->with_host();
  const double reference = by_best ? healthy : rest[rest.size() / 4];
  for (const std::string& id : slow) {
    const SampleGroup& own = profiles.at(id);
    const Sample& best = *own.front();
    const bool by_model = is_lesser_card(best, side, profiles);
    if (by_model) lesser.insert(id);
    if (by_model || best.speed > failing_share * reference) continue;
    const bool unsure =
        !rest.empty() && may_lack_a_bridge(best, side, count_of(profiles) - count_of(slow));
    for (Sample* sample : own) {
      compare(*sample, reference, Basis::like, unsure ? Status::warn : Status::fail);
      sample->may_be_design = unsure;
    }
  }
}

// A few slow pairs where all the others are equal, as in a full mesh with a bad link.
void judge_odd_pairs(const SampleGroup& samples) {
  std::vector<double> speeds;
  for (const Sample* sample : samples) speeds.push_back(sample->speed);
  const double usual = median_of(speeds);
  std::set<std::string> ends;
  std::set<std::string> touched;
  SampleGroup odd;
  for (Sample* sample : samples) {
    ends.insert({sample->from->key, sample->to->key});
    if (sample->speed <= failing_share * usual) {
      touched.insert({sample->from->key, sample->to->key});
      odd.push_back(sample);
    } else if (sample->speed < 0.8 * usual || sample->speed > 1.25 * usual) {
      return;
    }
  }
  if (2 * touched.size() > ends.size()) return;
  for (Sample* sample : odd) compare(*sample, usual, Basis::like);
}

// Where pairs differ by design, each GPU's k-th best pair should still match the others' k-th best.
void judge_profiles(const SampleGroup& samples) {
  const Profiles profiles = profiles_of(samples, &Sample::from);
  if (profiles.size() < 4) return;
  const std::size_t peers = profiles.begin()->second.size();
  if (std::ranges::any_of(profiles, [&](auto& own) { return own.second.size() != peers; })) return;
  std::map<std::string, std::vector<std::pair<Sample*, double>>> short_of;
  for (std::size_t rank = 0; rank < peers; ++rank) {
    std::vector<double> speeds;
    for (const auto& [id, own] : profiles) speeds.push_back(own[rank]->speed);
    std::sort(speeds.begin(), speeds.end());
    const double usual = speeds[(speeds.size() - 1) / 2];
    for (const auto& [id, own] : profiles) {
      if (own[rank]->speed <= failing_share * usual) short_of[id].emplace_back(own[rank], usual);
    }
  }
  const auto doubt = [](Sample& sample, double usual) {
    compare(sample, usual, Basis::like, Status::warn);
    sample.may_be_design = true;
  };
  for (const auto& [id, shortfalls] : short_of) {
    if (2 * shortfalls.size() > peers) {
      for (const auto& [sample, usual] : shortfalls) doubt(*sample, usual);
    } else if (short_of.size() == 2) {
      for (Sample* sample : profiles.at(id)) {
        if (short_of.contains(sample->to->key)) doubt(*sample, shortfalls.front().second);
      }
    }
  }
}

}  // namespace

void judge_outliers(const SampleGroup& samples) {
  std::map<bool, SampleGroup> by_reach;
  for (Sample* sample : samples) {
    if (!sample->path) by_reach[sample->across_hosts].push_back(sample);
  }
  for (auto& [across_hosts, group] : by_reach) {
    std::set<std::string> lesser;
    judge_slow_ends(group, &Sample::from, lesser);
    judge_slow_ends(group, &Sample::to, lesser);
    if (group.front()->with_host() || group.front()->is_latency()) continue;
    const auto explained = [&](const Sample* sample) {
      return sample->is_bad() || lesser.contains(sample->from->key) ||
             lesser.contains(sample->to->key);
    };
    const bool whole = std::erase_if(group, explained) == 0;
    if (group.empty()) continue;
    judge_odd_pairs(group);
    // What is left of a symmetric design, less its slow GPUs, is not symmetric.
    if (whole && std::ranges::none_of(group, &Sample::is_bad)) judge_profiles(group);
  }
}

void check_slow_throughout(const SampleGroup& samples, Rule rule) {
  const Sample* best = nullptr;
  for (const Sample* sample : samples) {
    if (sample->across_hosts || !(sample->from->gpu() || sample->to->gpu())) continue;
    if (!best || sample->speed > best->speed) best = sample;
  }
  if (!best || best->known_peak() || !can_fill_links(*best->matrix)) return;
  const Endpoint& gpu = best->from->gpu() ? *best->from : *best->to;
  const bool misses_nvlink = !best->with_host() && best->has_peer_access() &&
                             contains(lower(gpu.model), "sxm") && best->speed < slot_peak(gpu);
  if (!misses_nvlink && best->speed >= slot_floor(gpu)) return;
  rule.add(Status::warn, {},
           fmt::format("no copy in {} passes {} GB/s, which is slow for {}",
                       in_quotes(best->matrix->name), figure(best->speed),
                       misses_nvlink ? "GPUs with NVLink" : "a GPU in a full PCIe slot"),
           misses_nvlink ? "check the links with 'nvidia-smi nvlink -s'"
                         : "check each slot's width and speed under load, and any risers");
}

}  // namespace gputopo::diagnose
