#pragma once

#include <cstdint>
#include <string>

#include "gputopo/topology.hpp"

namespace gputopo {

/// Equal for machines with the same parts and links, whatever their names, UUIDs and numbering.
std::uint64_t shape_of(const Topology& topology);

/// Such as `8 x H100 SXM, 144 NVLinks, 8 NICs, 2 NUMA nodes, 4 PCIe switches`.
std::string describe_shape(const Topology& topology);

/// Whether both name all their GPUs' models, and have none in common.
bool of_other_models(const Topology& a, const Topology& b);

}  // namespace gputopo
