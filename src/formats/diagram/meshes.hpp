#pragma once

#include <vector>

#include "gputopo/topology.hpp"

namespace gputopo {

/// Parts of which every two are joined alike, and which have no other link of those given.
struct Mesh {
  std::vector<PartId> members;
  Link link;  ///< Stands for all.
};

/// Finds the meshes of four parts or more, whose wires would cross, and removes their links.
std::vector<Mesh> take_meshes(std::vector<Link>& links);

}  // namespace gputopo
