#pragma once

#include <string_view>

#include "gputopo/export.hpp"
#include "gputopo/network.hpp"

namespace gputopo {

Exported write_gres(const Topology& topology, const ExportOptions& options);

/// Of a tree or of blocks. What `scontrol show topology` prints counts too.
bool looks_like_topology_conf(std::string_view text);
Cabling read_topology_conf(std::string_view text);

bool looks_like_topology_yaml(std::string_view text);
Cabling read_topology_yaml(std::string_view text);

}  // namespace gputopo
