#pragma once

#include <vector>

#include "plan/select/search.hpp"

namespace gputopo {

/// Valid groups with high sums of weights, found greedily, to give the search a bar to start from.
/// Each is the best of at most `tries` starts.
std::vector<std::vector<int>> seed_groups(const SearchSpace& space, int tries = 1024);

}  // namespace gputopo
