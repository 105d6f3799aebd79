#pragma once

#include "gputopo/topology.hpp"

namespace gputopo {

/// Whether the source saw that either GPU cannot reach the other's memory.
bool peer_access_seen_off(const Topology& topology, const Gpu& a, const Gpu& b);

}  // namespace gputopo
