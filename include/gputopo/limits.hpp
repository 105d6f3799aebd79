#pragma once

#include <cstddef>

/// Input past these limits is refused, by name.
namespace gputopo::limits {

inline constexpr std::size_t file_bytes = std::size_t{64} << 20;
inline constexpr int nesting = 256;
inline constexpr int gpus = 1024;
inline constexpr int ranks = 1 << 20;
inline constexpr int cpu_number = 65535;
inline constexpr int numa_nodes_per_host = 256;
inline constexpr int parts = 65536;

}  // namespace gputopo::limits
