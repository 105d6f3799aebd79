#pragma once

#include <map>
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

  std::map<std::pair<PartId, PartId>, Step> between;  // fabric and socket links, both ways
};

/// Throws InputError if the description contradicts itself or passes a limit.
void validate(const Machine& machine);

/// Orders the GPUs, fills in what they lack and gives every link a rate, noting each assumption.
void complete(Machine& machine);

}  // namespace gputopo
