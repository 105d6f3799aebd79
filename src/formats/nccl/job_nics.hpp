#pragma once

#include <vector>

#include "gputopo/topology.hpp"
#include "model/part_tree.hpp"

/// Which NICs a topology file for a job must name.
///
/// In a job, each rank completes the elements above its own GPU and above each NIC that the file
/// does not name. The ranks' trees are then merged, and elements that differ are doubled. So a file
/// names a NIC only where the library could not place it, and leaves no gap above it.
namespace gputopo::job_nics {

bool is_usable(const Nic* nic);

/// Whether the library would miss where the card is, as it knows no invented switch.
bool needs_name(const Topology& topology, const PartTree& tree, PartId card);
/// Those at or below a part.
std::vector<PartId> cards_to_name(const Topology& topology, const PartTree& tree, PartId top);
/// Whether the source has the card's names, and all that its <cpu> element needs.
bool can_name(const Topology& topology, const PartTree& tree, PartId card);

/// A job puts such an interface on the file's first NUMA node, and with no file on each rank's own.
bool has_interface_off_the_bus(const Topology& topology, int host);

}  // namespace gputopo::job_nics
