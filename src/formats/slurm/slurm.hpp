#pragma once

#include <string_view>

#include "gputopo/export.hpp"
#include "gputopo/network.hpp"

namespace gputopo {

Exported write_gres(const Topology& topology, const ExportOptions& options);

/// Of a tree or of blocks. What `scontrol show topology` prints counts too.
bool looks_like_topology_conf(std::string_view text);
Cabling read_topology_conf(std::string_view text);
Exported write_slurm_tree(const Network& network);
Exported write_slurm_blocks(const Network& network);

bool looks_like_topology_yaml(std::string_view text);
Cabling read_topology_yaml(std::string_view text);
/// The tree as the default, and the blocks for partitions to choose.
Exported write_slurm_yaml(const Network& network);

}  // namespace gputopo
