#pragma once

#include "plan/select/flaw_table.hpp"
#include "plan/select/search.hpp"

namespace gputopo {

/// The best groups as a RingJudge rates them, or none if no ring joins so many. It fills in the
/// weights and twins of `space`.
SearchResult search_by_rings(const Topology& topology, const PairTable& pairs,
                             const FlawTable& flaws, SearchSpace& space);

}  // namespace gputopo
