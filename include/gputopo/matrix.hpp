#pragma once

#include <string>
#include <vector>

#include "gputopo/load.hpp"
#include "gputopo/topology.hpp"

namespace gputopo {

/// The rate of each pair of GPUs, with nothing known of the wires.
struct BandwidthMatrix {
  /// GB/s from the row to the column. 0 means no direct link. The diagonal is not read.
  std::vector<std::vector<double>> gbps;
  std::vector<int> indices;  ///< Of the GPUs, in the order of the rows. Empty for 0, 1, 2...
};

/// A topology in which each pair has a link of its own, at the mean of its two directions. Throws
/// InputError, naming the row, if the matrix is not square, a rate is negative or not finite, or
/// one direction is over 1.5 times the other.
Topology topology_from_matrix(const BandwidthMatrix& matrix, const std::string& name = "matrix",
                              const LoadOptions& options = {});

}  // namespace gputopo
