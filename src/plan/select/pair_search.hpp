#pragma once

#include "plan/select/search.hpp"

namespace gputopo {

/// The best groups by the mean or the least of their weights, by whichever search suits the space.
/// It fills in the space's twins.
SearchResult search_by_pairs(SearchSpace& space, bool by_mean);

}  // namespace gputopo
