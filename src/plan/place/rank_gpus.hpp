#pragma once

#include <vector>

#include "gputopo/placement.hpp"

namespace gputopo {

/// The GPUs that a request may use, in its order. Throws InputError for one that contradicts
/// itself.
std::vector<int> offered_gpus(const Topology& topology, const PlacementRequest& request);

/// A plan whose ranks have their GPUs and nothing else yet. Throws Unavailable.
Placement give_gpus(const Topology& topology, const PlacementRequest& request,
                    const std::vector<int>& offered);

}  // namespace gputopo
