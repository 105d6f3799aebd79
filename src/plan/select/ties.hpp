#pragma once

#include "plan/select/neighbourhood.hpp"
#include "plan/select/search.hpp"

namespace gputopo {

/// Replaces the groups of `result` by the best of those whose weakest rings are as good: by the
/// other groups' rings, fewer sockets, the higher mean, and then the least loss to later jobs.
/// It keeps the best that it has seen when its `steps` run out.
void break_ring_ties(const Neighbourhood& places, SearchSpace space, Judge& judge,
                     std::int64_t steps, SearchResult& result);

}  // namespace gputopo
