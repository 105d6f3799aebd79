#pragma once

#include <cstdint>

#include "gputopo/topology.hpp"

namespace gputopo::test {

/// A host of so many GPUs, with a random PCIe tree and a random NVLink or xGMI fabric: a mesh of
/// any density, a switch, or none. The same seed gives the same machine.
Topology random_machine(std::uint32_t seed, int gpus);

}  // namespace gputopo::test
