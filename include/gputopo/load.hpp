#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "gputopo/topology.hpp"

namespace gputopo {

/// Facts that a source may lack. They never override what it does say.
struct LoadOptions {
  std::string gpu_model;
  std::optional<double> nic_peak;  ///< GB/s of one port.
};

/// Loads a catalog machine, a file, or `-` for standard input. The format is told from the
/// content. Throws InputError with the source, the place and the mend.
Topology load_topology(const std::string& source, const LoadOptions& options = {});

/// The same for content in memory. `name` stands in messages.
Topology parse_topology(std::string_view content, const std::string& name = "text",
                        const LoadOptions& options = {});

/// Takes a port's speed as it is sold (`400`, `400G`, `400 Gb/s`) or as `50 GB/s`. Gives GB/s.
double parse_nic_speed(std::string_view text);

}  // namespace gputopo
