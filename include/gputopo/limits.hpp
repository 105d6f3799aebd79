#pragma once

#include <cstddef>
#include <cstdint>

/// Input past these limits is refused, by name.
namespace gputopo::limits {

inline constexpr std::size_t file_bytes = std::size_t{64} << 20;
inline constexpr int nesting = 256;
inline constexpr int gpus = 1024;
inline constexpr std::int64_t gpu_memory = std::int64_t{1} << 50;  ///< Bytes.
inline constexpr int ranks = 1 << 20;
inline constexpr int cpu_number = 65535;
inline constexpr int numa_nodes_per_host = 256;
inline constexpr int parts = 65536;  ///< Also of hosts.
inline constexpr int nics = 8192;
inline constexpr int links = 1 << 20;  ///< Pairs of parts that links join. Also of observations.
inline constexpr int network_hosts = 1 << 18;  ///< Also of switches, and of names in one hostlist.
inline constexpr int network_tiers = 16;
inline constexpr int paired_hosts = 2048;   ///< Of which every pair is listed.
inline constexpr int multi_hop_gpus = 128;  ///< Devices in an xGMI fabric that is no full mesh.
inline constexpr int route_hops = 1 << 21;  ///< On the shortest paths of all flows of a plan.

// A small file can stand for much more than its bytes, so these bound what it expands to.
inline constexpr int values = 5'000'000;  ///< JSON values, XML tags and attributes, or CSV cells.
inline constexpr int words = 10'000'000;  ///< In pasted text.
inline constexpr int items = 1 << 21;     ///< In one list or line, and lines that are not blank.
inline constexpr int cpus_listed = 1 << 24;  ///< Over all the CPU lists and masks of a file.
inline constexpr int name_bytes = 4096;

}  // namespace gputopo::limits
