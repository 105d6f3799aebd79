#pragma once

#include <cstdint>
#include <map>

#include "gputopo/topology.hpp"

namespace gputopo::test {

/// A host of so many GPUs, with a random PCIe tree and a random NVLink or xGMI fabric: a mesh of
/// any density, a switch, or none. The same seed gives the same machine.
Topology random_machine(std::uint32_t seed, int gpus);

struct Renumbered {
  Topology topology;
  std::map<int, int> new_index;

  std::vector<int> indices_of(std::vector<int> old_indices) const;
};

/// The same machine, with its GPUs' indices shuffled, and its parts and links in another order.
Renumbered renumbered(const Topology& topology, std::uint32_t seed);

}  // namespace gputopo::test
