#pragma once

#include "plan/select/search.hpp"

namespace gputopo {

/// Valid groups with high sums of weights, found greedily, to give the search a bar to start from.
/// Each is the best of at most `tries` starts.
Groups seed_groups(const SearchSpace& space, int tries = 1024);

/// The same with a high weakest pair.
Groups seed_by_weakest_pair(const SearchSpace& space);

}  // namespace gputopo
