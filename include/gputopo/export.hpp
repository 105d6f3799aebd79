#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gputopo/topology.hpp"

/// Writes a machine or a network in the formats that other programs read.
namespace gputopo {

class Network;

struct ExportFormat {
  std::string_view name;
  std::string_view extension;  ///< With its dot. The first format that has one stands for it.
  std::string_view summary;
};

struct ExportOptions {
  /// The one host to write in `nccl-topo`, `gres` and `nic-map`, as a position in
  /// Topology::hosts().
  std::optional<int> host;
  Spelling spelling = as_argument;  ///< Of the remedies in the notes that `json` holds.
};

struct Exported {
  std::string content;
  Messages warnings;  ///< What had to be invented, assumed or left out.
};

std::vector<ExportFormat> export_formats();

/// Throws InputError for an unknown format or a fact that it needs and the topology lacks, and
/// Unavailable where the format cannot hold the machine.
Exported export_topology(const Topology& topology, std::string_view format,
                         const ExportOptions& options = {});

std::vector<ExportFormat> network_export_formats();

/// Throws InputError for an unknown format, or a network with no host that the format can name.
Exported export_network(const Network& network, std::string_view format);

}  // namespace gputopo
