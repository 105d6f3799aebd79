#pragma once

#include <optional>
#include <string>

#include "gputopo/topology.hpp"
#include "model/labels.hpp"

/// A topology for a terminal.
namespace gputopo {

/// CPUs, PCIe switches, GPUs and NICs. A run of like hosts is shown once.
std::string format_tree(const Topology& topology);
/// A sentence that says all that the matrix would, if all pairs have one known path and peak.
std::optional<std::string> describe_like_pairs(const Topology& topology);
/// Each pair's path kind, link count and peak. Past 16 GPUs, like ones share a row.
std::string format_pair_matrix(const Topology& topology);

}  // namespace gputopo
