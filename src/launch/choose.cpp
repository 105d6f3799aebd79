#include <fmt/format.h>

#include "gputopo/error.hpp"
#include "gputopo/job.hpp"
#include "gputopo/measured_topology.hpp"
#include "plan/measured/sound_selection.hpp"
#include "util/collections.hpp"
#include "util/text.hpp"

namespace gputopo {
namespace {

std::string describe_masks(const Visibility& visibility) {
  std::vector<std::string> pieces{"under " + join(visibility.masks, " and ")};
  pieces.insert(pieces.end(), visibility.notes.begin(), visibility.notes.end());
  return join(pieces, "; ");
}

// No job can use both vendors' GPUs, so it gets the required GPUs' or the more numerous.
void keep_one_vendor(const Topology& topology, const SelectRequest& request, std::vector<int>& gpus,
                     std::vector<std::string>& warnings) {
  const auto is_amd = [&](int index) { return topology.gpu(index).vendor == Vendor::amd; };
  const auto amd_count = std::ranges::count_if(gpus, is_amd);
  if (amd_count == 0 || amd_count == count_of(gpus)) return;
  const bool amd =
      request.require.empty() ? 2 * amd_count > count_of(gpus) : is_amd(request.require.front());
  std::erase_if(gpus, [&](int index) { return is_amd(index) != amd; });
  warnings.push_back(
      fmt::format("there are GPUs of two vendors; choosing among {}'s (see --require)",
                  amd ? "AMD" : "NVIDIA"));
}

// Others are taken only where the wanted ones are too few, and then all of those are.
template <typename Wanted>
void prefer(SelectRequest& request, Wanted is_wanted) {
  std::vector<int> wanted;
  for (const int index : *request.allowed) {
    if (is_wanted(index) || has(request.require, index)) wanted.push_back(index);
  }
  if (count_of(wanted) >= std::int64_t{request.count} * request.groups) {
    request.allowed = wanted;
  } else if (wanted.size() < request.allowed->size()) {
    request.require.insert(request.require.end(), wanted.begin(), wanted.end());
  }
}

bool shows_sign(const Topology& topology, int index, Sign sign) {
  return std::ranges::any_of(topology.description().observations, [&](const Observation& seen) {
    return seen.sign == sign && seen.part == topology.gpu(index).part;
  });
}

// CUDA does not start on a GPU that has not joined its fabric.
void prefer_fit_gpus(const Topology& topology, SelectRequest& request) {
  prefer(request, [&](int gpu) { return !shows_sign(topology, gpu, Sign::fabric_not_ready); });
  prefer(request, [&](int gpu) { return !topology.gpu(gpu).busy; });
  prefer(request, [&](int gpu) { return !shows_sign(topology, gpu, Sign::fabric_degraded); });
}

void warn_of_gpus_left_out(const Topology& topology, std::vector<int> offered, JobChoice& choice) {
  std::erase_if(offered, [&](int gpu) { return has(choice.selection.candidates, gpu); });
  if (offered.empty()) return;
  choice.warnings.push_back(fmt::format("the choice is made without GPU {}: {}",
                                        range_list(offered),
                                        why_left_out(topology, offered.front())));
}

void warn_of_fabric(const Topology& topology, JobChoice& choice) {
  for (const auto& [sign, state] :
       {std::pair(Sign::fabric_not_ready, "not ready"), {Sign::fabric_degraded, "degraded"}}) {
    std::vector<int> gpus;
    for (const Group& group : choice.selection.groups) {
      for (const int gpu : group.gpus) {
        if (shows_sign(topology, gpu, sign)) gpus.push_back(gpu);
      }
    }
    if (gpus.empty()) continue;
    choice.warnings.push_back(
        fmt::format("the NVSwitch fabric of GPU {} is {}; see 'gputopo check'",
                    range_list(sorted_unique(gpus)), state));
  }
}

void warn_of_doubts(const Topology& topology, JobChoice& choice) {
  std::vector<int> busy;
  bool assumed = false;
  for (const Group& group : choice.selection.groups) {
    for (const int index : group.gpus) {
      const Gpu& gpu = topology.gpu(index);
      if (gpu.busy) busy.push_back(index);
      for (const int other : group.gpus) {
        if (other <= index || assumed) continue;
        const auto peak = topology.route(gpu, topology.gpu(other)).peak;
        assumed = !peak || peak->origin == Origin::assumed || gpu.fabric_unknown;
      }
    }
  }
  if (!busy.empty()) {
    choice.warnings.push_back(
        fmt::format("GPU {} already in use by another process",
                    comma_list(sorted_unique(busy)) + (busy.size() == 1 ? " is" : " are")));
  }
  for (const std::string& fault : fault_warnings(topology, choice.selection.groups)) {
    choice.warnings.push_back("the choice holds a faulty pair: " + fault);
  }
  for (const std::string& doubt : doubt_warnings(topology, choice.selection.groups)) {
    choice.warnings.push_back(doubt);
  }
  if (assumed) {
    choice.warnings.emplace_back(is_measured(topology)
                                     ? "some rates of this choice are assumed, and not measured"
                                     : "some links of this choice are assumed or unknown; the "
                                       "notes of 'gputopo show' say which");
  }
}

}  // namespace

int local_host(const Topology& topology, const std::string& host_name) {
  const auto hosts = topology.hosts();
  const auto found = std::ranges::find_if(hosts, [&](const Host& host) {
    return split(host.name, '.').front() == split(host_name, '.').front();
  });
  return found == hosts.end() ? 0 : static_cast<int>(found - hosts.begin());
}

JobChoice choose_for_job(const Topology& topology, SelectRequest request, const JobScope& scope) {
  const Visibility visibility = allocated_gpus(topology, scope.environment, scope.host);
  if (visibility.ambiguous) throw Unavailable(join(visibility.notes, "; "));
  const bool masked = !visibility.masks.empty();
  std::vector<int> gpus = masked || scope.one_host ? visibility.gpus : topology.gpu_indices();
  std::erase_if(gpus, [&](int index) {
    return has(request.exclude, index) || (request.allowed && !has(*request.allowed, index));
  });
  JobChoice choice{{}, visibility.notes};
  keep_one_vendor(topology, request, gpus, choice.warnings);
  if (request.count == 0) request.count = std::max(1, count_of(gpus) / std::max(1, request.groups));
  request.allowed = gpus;
  prefer_fit_gpus(topology, request);
  try {
    choice.selection = select_sound_gpus(topology, request);
  } catch (const Unavailable& error) {
    if (masked) throw Unavailable(fmt::format("{} {}", error.what(), describe_masks(visibility)));
    if (!scope.one_host || topology.hosts().size() == 1) throw;
    throw Unavailable(fmt::format("{} on one host", error.what()));
  }
  warn_of_gpus_left_out(topology, *request.allowed, choice);
  warn_of_fabric(topology, choice);
  warn_of_doubts(topology, choice);
  return choice;
}

}  // namespace gputopo
