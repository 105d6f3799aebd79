#include "launch/choice/warnings.hpp"

#include <fmt/format.h>

#include "base/collections.hpp"
#include "base/text.hpp"
#include "gputopo/measured_topology.hpp"
#include "launch/choice/gpu_kinds.hpp"
#include "model/gpu_health.hpp"
#include "plan/measured/flaws.hpp"

namespace gputopo {
namespace {

bool rests_on_assumed_links(const Topology& topology, const Group& group) {
  for (const int index : group.gpus) {
    const Gpu& gpu = topology.gpu(index);
    for (const int other : group.gpus) {
      if (other <= index) continue;
      const auto peak = topology.route(gpu, topology.gpu(other)).peak;
      if (!peak || peak->origin == Origin::assumed || gpu.fabric_unknown) return true;
    }
  }
  return false;
}

}  // namespace

std::vector<std::string> choice_warnings(const Topology& topology, const JobChoice& choice,
                                         const Occupancy& occupancy,
                                         const std::vector<int>& offered) {
  const std::vector<Group>& groups = choice.selection.groups;
  std::vector<std::string> warnings = flaw_warnings(topology, groups, offered);
  append(warnings, ailment_warnings(topology, choice.gpus));
  append(warnings, occupancy.describe_holders(choice.gpus));
  if (by_model(topology, choice.gpus).size() > 1) {
    warnings.push_back("the choice mixes models: " + describe_models(topology, choice.gpus));
  }
  if (std::ranges::any_of(
          groups, [&](const Group& group) { return rests_on_assumed_links(topology, group); })) {
    warnings.emplace_back(is_measured(topology)
                              ? "some rates of this choice are assumed, and not measured"
                              : "some links of this choice are assumed or unknown; the "
                                "notes of 'gputopo show' say which");
  }
  return warnings;
}

}  // namespace gputopo
