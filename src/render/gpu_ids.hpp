#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "gputopo/masks.hpp"

/// Which GPU is GPU 1: the numbers and names that each goes by.
namespace gputopo {

/// What CUDA or HIP calls each GPU in a process with some environment, on that GPU's own host.
struct Ordinals {
  std::map<int, int> by_index;  ///< It lacks the GPUs that are hidden or uncertain.
  std::set<int> uncertain;
  std::vector<std::string> masks;  ///< As `NAME=value`.
  std::vector<std::string> notes;
};

Ordinals ordinals_under(const Topology& topology, const Environment& environment);

/// A table, less the columns that the source cannot fill, and then the masks and their notes.
std::string format_gpu_ids(const Topology& topology, const Ordinals& ordinals);

}  // namespace gputopo
