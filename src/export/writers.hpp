#pragma once

#include "gputopo/export.hpp"

/// One function a format. The table in export.cpp lists them.
namespace gputopo {

Exported write_topology_json(const Topology& topology, const ExportOptions& options);
Exported write_nccl_topo(const Topology& topology, const ExportOptions& options);
Exported write_nccl_graph(const Topology& topology, const ExportOptions& options);
Exported write_gres(const Topology& topology, const ExportOptions& options);
Exported write_nic_map(const Topology& topology, const ExportOptions& options);
Exported write_dot(const Topology& topology, const ExportOptions& options);

}  // namespace gputopo
