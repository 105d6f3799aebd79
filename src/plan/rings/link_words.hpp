#pragma once

#include <compare>
#include <string>
#include <vector>

#include "gputopo/topology.hpp"

namespace gputopo {

/// Something of limited capacity that a ring crosses.
struct Conduit {
  /// A device stands for the way between its partitions.
  enum class Kind { port, link, device };
  Kind kind = Kind::link;
  int id = 0;  ///< A position in Topology::nics(), links() or parts().

  auto operator<=>(const Conduit&) const = default;
};

/// A port's speed must be known.
Rate rate_of(const Topology& topology, Conduit conduit);

/// Such as `the PCIe links of GPUs 0-3 (31.5 GB/s each)`, with those that are alike named together.
std::string in_words(const Topology& topology, const std::vector<Conduit>& conduits);

}  // namespace gputopo
