#pragma once

#include <utility>
#include <vector>

#include "gputopo/topology.hpp"

namespace gputopo {

struct Topology::Data {
  Machine description;
  Machine machine;  // the description, completed
  std::vector<Link> links;

  // By part.
  std::vector<PartId> root;
  std::vector<int> depth;
  std::vector<int> uplink;                     // a link, or -1
  std::vector<std::optional<Step>> host_step;  // C2C, NVLink or xGMI from a GPU to its NUMA node
  std::vector<std::vector<Step>> fabric;       // in order of the far end's lowest GPU index
  std::vector<int> first_gpu;                  // a position in machine.gpus, or -1
  std::vector<std::vector<std::pair<PartId, Step>>> wired;  // all but PCIe, in order of the far end

  struct Seat {
    int fabric = -1;  // the group of parts that fabric links join it to, directly or not
    int place = 0;    // its own number in that group
  };
  std::vector<Seat> seat;

  std::vector<int> fabric_sizes;
};

/// Throws InputError if the description contradicts itself or passes a limit.
void validate(const Machine& machine);

/// Orders the GPUs, fills in what they lack and gives every link a rate, noting each assumption.
void complete(Machine& machine);

/// Fills in `seat` and `fabric_sizes`. Throws InputError past a limit.
void index_fabrics(Topology::Data& data);

}  // namespace gputopo
