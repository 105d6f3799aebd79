#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "gputopo/topology.hpp"

namespace gputopo {

/// The hops that a ring may take. A class is used only where no ring closes with those before it.
enum class HopClass {
  fabric,     ///< Direct links, switches, and NVLink relays through a GPU of the job.
  multi_hop,  ///< Also xGMI paths through other GPUs.
  pcie,       ///< Also PCIe and the CPUs.
};

std::string_view name_of(HopClass hops);

inline constexpr int max_rings = 32;

struct Ring {
  std::vector<int> gpus;  ///< Indices, in the order that data flows.
  /// Where it enters and leaves the node, as positions in Topology::nics(), if it does.
  std::optional<int> nic_in;
  std::optional<int> nic_out;
  /// By hop from each GPU: a position in Topology::equal_routes. Empty stands for the first of
  /// each.
  std::vector<int> ways;
};

/// Rings with equal shares of the traffic. One GPU has no rings and no peak.
struct RingSet {
  std::vector<Ring> rings;
  HopClass hop_class = HopClass::fabric;
  /// GB/s of all rings together at which the most loaded link is full.
  std::optional<double> peak;
  /// No ring set over the same hops has a higher peak.
  std::optional<double> bound;
  /// Hops that are neither a direct link nor a switch, as a mean over the rings.
  double indirect_hops = 0;

  bool optimal() const { return !peak || *peak >= *bound * (1 - 1e-7); }
};

/// The best ring set through these GPUs. Throws InputError for an unknown or repeated index, and
/// Unavailable if they span hosts that no fabric joins.
RingSet best_rings(const Topology& topology, const std::vector<int>& gpus);

}  // namespace gputopo
