#pragma once

#include <string>
#include <vector>

#include "gputopo/select.hpp"

/// What measured figures hold against GPUs and pairs, and what a job is told of it.
namespace gputopo {

using Flaws = std::vector<MeasuredFlaw>;

/// The flaws that count against groups of this size, for each partition of their devices.
Flaws flaws_for(const Topology& topology, int group_size);

/// Those that lie wholly in one of the groups.
Flaws flaws_within(const Topology& topology, const std::vector<Group>& groups);

/// The GPUs that have a flaw of this kind.
std::vector<int> gpus_with(const Topology& topology, FlawKind kind);

/// How many faulty GPUs and pairs the groups hold.
int faults_within(const Topology& topology, const std::vector<Group>& groups);

/// The share of its score by which a group with this flaw is ranked. It is 0 for a fault.
double share_kept(FlawKind kind, int group_size);

/// Names the faulty pairs and GPUs in the groups.
std::vector<std::string> fault_warnings(const Topology& topology, const std::vector<Group>& groups);

/// Names the flaws that a choice among `offered` avoids, and those that it holds.
std::vector<std::string> flaw_warnings(const Topology& topology, const std::vector<Group>& groups,
                                       const std::vector<int>& offered);

}  // namespace gputopo
