#pragma once

#include <string>

#include "gputopo/topology.hpp"

/// A topology for a terminal.
namespace gputopo {

/// `25`, or `~25` where it is assumed.
std::string format_rate(const Rate& rate);
/// Such as `GPU 3`, `NUMA 0` or `mlx5_0`.
std::string part_label(const Topology& topology, PartId id);
/// The name of a host, or `#2` where it has none.
std::string host_label(const Topology& topology, int host);

/// CPUs, PCIe switches, GPUs and NICs. A run of like hosts is shown once.
std::string format_tree(const Topology& topology);
/// Each pair's path kind, link count and peak. Past 16 GPUs, like ones share a row.
std::string format_pair_matrix(const Topology& topology);

}  // namespace gputopo
