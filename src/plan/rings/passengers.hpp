#pragma once

#include "plan/rings/ring_routes.hpp"

namespace gputopo {

/// GPUs that a ring reaches only through one switch. Every ring loads their links alike wherever
/// it visits them, so the weakest few stand for them all, and the rest ride along with one of
/// those.
struct Passengers {
  Job gpus;
  Job stand_ins;  ///< The passengers ride with the first.
};

/// Takes all but `kept` of such GPUs out of the stops.
Passengers fold_passengers(const Topology& topology, std::vector<Job>& stops, int kept);

}  // namespace gputopo
