#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace gputopo {

/// What this process can still take on a NUMA node, within the limits of its cgroups.
std::optional<std::int64_t> free_host_bytes(int numa, const std::string& root = "");

}  // namespace gputopo
