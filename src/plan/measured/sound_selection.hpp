#pragma once

#include <vector>

#include "gputopo/select.hpp"
#include "plan/measured/pair_figures.hpp"

namespace gputopo {

/// As select_gpus, but it leaves out one GPU of each faulty pair where enough others are left.
Selection select_sound_gpus(const Topology& topology, const SelectRequest& request);

/// Names the faulty pairs that have both GPUs in one group.
std::vector<std::string> fault_warnings(const Topology& topology, const std::vector<Group>& groups);

}  // namespace gputopo
