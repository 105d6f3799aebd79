#pragma once

#include <optional>

#include "plan/select/search.hpp"

namespace gputopo {

/// Several groups by the mean or the least of their weights, as search_groups would give them. It
/// lists the groups that are good enough and fits those together, or gives nothing if they are too
/// many to list. It makes no use of twins.
std::optional<SearchResult> best_split(const SearchSpace& space, bool by_mean, const Groups& seeds);

}  // namespace gputopo
