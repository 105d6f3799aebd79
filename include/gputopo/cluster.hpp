#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "gputopo/topology.hpp"

namespace gputopo {

/// So many nodes that are alike. A topology of several hosts in one GPU fabric is one node.
struct NodeKind {
  Topology topology;
  std::vector<int> gpus;  ///< The job's GPUs on each node. Empty stands for all.
  int nodes = 1;
};

/// Where a rank runs.
struct RankSite {
  int rank = 0;
  int node = 0;
  int kind = 0;        ///< A position in Cluster::kinds().
  int local_rank = 0;  ///< A position in that kind's `gpus`.
  int gpu = 0;         ///< The index in that kind's topology.
  int host = 0;        ///< A position in that topology's hosts.
  int device = 0;      ///< The GPU's number on that host.
  std::optional<PciAddress> bus_id;
};

enum class Transport {
  unknown,  ///< The source does not say whether NVLink or xGMI joins the pair.
  self,
  peer,           ///< From GPU to GPU, over the GPU fabric or PCIe.
  shared_memory,  ///< Through the host's memory.
  network,
};

std::string_view name_of(Transport transport);

/// Nodes on a network that is taken as non-blocking. Ranks are numbered node by node, and within a
/// node by GPU index. Its size in memory grows with the kinds of node, not with their number.
class Cluster {
 public:
  /// Throws InputError for an unknown or repeated GPU, or past the limit of ranks.
  explicit Cluster(std::vector<NodeKind> kinds);

  /// With `gpus` filled in, ascending.
  std::span<const NodeKind> kinds() const { return kinds_; }
  int nodes() const { return first_node_.back(); }
  int ranks() const { return first_rank_.back(); }

  /// These throw InputError for a rank or node that the cluster lacks.
  RankSite site(int rank) const;
  int kind_of(int node) const;
  int first_rank(int node) const;
  /// The rank on the GPU with this index. Throws InputError if the job does not use that GPU.
  int rank_of(int node, int gpu) const;
  /// The ranks at a bus id: several if the GPU is sliced, or if the node has several hosts.
  std::vector<int> ranks_at(int node, const PciAddress& bus_id) const;
  /// How NCCL or RCCL carries a pair's data by default.
  Transport transport(int from, int to) const;

 private:
  std::vector<NodeKind> kinds_;
  std::vector<int> first_node_;  // by kind, and then the total
  std::vector<int> first_rank_;
};

}  // namespace gputopo
