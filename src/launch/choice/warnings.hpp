#pragma once

#include "gputopo/job.hpp"
#include "launch/choice/occupancy.hpp"

namespace gputopo {

/// What a user should know of a choice that was made among the `offered` GPUs.
std::vector<std::string> choice_warnings(const Topology& topology, const JobChoice& choice,
                                         const Occupancy& occupancy,
                                         const std::vector<int>& offered);

}  // namespace gputopo
