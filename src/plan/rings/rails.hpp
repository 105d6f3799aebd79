#pragma once

#include "gputopo/cluster_rings.hpp"
#include "plan/rings/hops.hpp"

namespace gputopo {

struct RailedRings {
  std::vector<Ring> rings;
  RingTurns turns;
};

/// Rings that carry `peak` as `tours` do, and whose hops between like nodes keep to one
/// rail. `closes_oddly` asks for the turns of the last two nodes too.
RailedRings keep_to_rails(const PosedRings& posed, std::vector<Tour> tours, double peak,
                          bool closes_oddly);

/// Names the hops between nodes on which rings change rail, though the next node has theirs.
std::optional<Message> rail_changes(const Cluster& cluster, const ClusterRings& rings);

}  // namespace gputopo
