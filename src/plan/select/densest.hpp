#pragma once

#include "plan/select/search.hpp"

namespace gputopo {

/// The one group with the highest mean weight, as search_groups would give it with a MeanJudge.
/// It is far quicker on measured weights, but makes no use of twins.
SearchResult densest_group(const SearchSpace& space);

}  // namespace gputopo
