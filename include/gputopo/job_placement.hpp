#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "gputopo/check.hpp"
#include "gputopo/masks.hpp"
#include "gputopo/uuid.hpp"

/// What each rank of a running job has, and what is wrong with that. There is no MPI or I/O here.
namespace gputopo {

struct SeenGpu {
  /// The same for all ranks of a node, unlike the index, which a cgroup changes.
  std::string id;
  std::optional<int> index;  ///< Nothing if the rank's topology lacks this GPU.
  std::string uuid;
  std::string bus_id;
  CpuSet nearest_cpus;
  CpuSet numa_cpus;
  std::vector<std::string> no_access_to;  ///< Ids of GPUs with which peer access is off.
};

struct RankFacts {
  int rank = 0;
  int node = 0;  ///< The lowest rank on the same node.
  int local_rank = 0;
  std::string host;
  std::string gpu_source;     ///< `runtime`, `masks`, or empty where the GPUs cannot be told.
  std::vector<SeenGpu> gpus;  ///< In order of ordinal.
  std::vector<std::string> unmasked_gpus;  ///< Ids of the GPUs that it would see with no mask.
  std::vector<std::string> masks;          ///< As `NAME=value`.
  bool peer_access_known = false;          ///< The driver was asked about its GPUs.
  CpuSet cpus;
  CpuSet whole_cores;  ///< `cpus` with their sibling threads.
  std::vector<std::string> nics;
  std::string nic_source;  ///< The variable that names them, or `nearest`.
  std::vector<std::string> notes;
};

/// What a rank has found out about itself.
struct RankProbe {
  int host = 0;  ///< A position in Topology::hosts().
  Environment environment;
  std::vector<GpuUuid> runtime_gpus;
  CpuSet cpus;
  bool live = false;  ///< The topology is this machine's own answer.
};

struct NamedNics {
  std::vector<std::string> nics;
  std::string variable;
};

/// The NICs that a rank's variables give it, if any do.
std::optional<NamedNics> named_nics(const Environment& environment);

/// Fills in everything but the rank's numbers and its host's name.
RankFacts describe_rank(const Topology& topology, const RankProbe& probe);

/// At least one finding for each rule. Its source is the host, or empty where it speaks of the
/// whole job. `ranks` is in order of rank.
std::vector<Finding> judge_placement(std::span<const RankFacts> ranks);

}  // namespace gputopo
