#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "gputopo/nccl_graph.hpp"

namespace gputopo::nccl_graph {

/// The libraries' path types, the best first.
enum class PathType { loc, nvl, nvb, pix, pxb, p2c, pxn, phb, sys };

std::string_view keyword_of(PathType type);
/// By prefix, as the libraries match it.
std::optional<PathType> path_type_named(std::string_view text, GraphDialect dialect);

PathType type_of_path(PathKind kind);
/// Whether GPUDirect RDMA is taken to work.
bool reaches_gpu_memory(const Nic& nic);
/// Whether NCCL uses its LL128 protocol over such paths.
bool allows_ll128(int sm, PathType intra, PathType inter);

/// A graph's `crossnic`.
enum class Crossing {
  none,      ///< Each channel leaves by the NIC that it enters by.
  free,      ///< Some channel changes rail at every hop between nodes.
  mirrored,  ///< Channels 0 and 1, 2 and 3 and so on have each other's NICs. Odd nodes swap them.
};

Crossing crossing_of(const std::vector<Ring>& channels);
/// Whether every hop of rings through so many like nodes leaves and arrives by the same NIC.
bool keeps_rails(Crossing crossing, int nodes);

/// The two GPUs of a channel that each send half of its traffic to the network. They may be one.
std::array<int, 2> senders_of(const std::vector<int>& gpus, int pattern);

struct NetRoute {
  Route route;
  PathType type = PathType::sys;
};

/// By position in Topology::nics(): the library's numbers for the nets of a host. Those that the
/// source does not give are a guess.
std::map<int, int> net_numbers(const Topology& topology, int host);

/// What the channels of one graph ask of a node.
struct Demand {
  std::optional<double> peak;  ///< GB/s of all channels at which the most loaded link is full.
  PathType intra = PathType::loc;
  PathType inter = PathType::loc;
};

/// One node of a job as the library sees it: how it numbers devices and routes between them.
class Node {
 public:
  /// The cluster must outlive it. Throws InputError or Unavailable if no file can describe it.
  Node(const Cluster& cluster, const GraphOptions& options);

  int kind() const { return kind_; }
  GraphDialect dialect() const { return dialect_; }
  int nodes() const { return nodes_; }
  bool networked() const { return nodes_ > 1; }
  /// Of the job's oldest GPU, such as 90. It is 0 if one is unknown.
  int sm() const { return sm_; }
  const Topology& topology() const { return topology_; }
  /// In order of rank.
  const std::vector<int>& gpus() const { return gpus_; }
  int hosts() const { return static_cast<int>(hosts_.size()); }

  std::uint64_t gpu_dev(int index) const;
  std::optional<int> gpu_with_dev(std::uint64_t dev) const;
  /// NICs are positions in Topology::nics().
  std::optional<std::uint64_t> net_dev(int nic) const;
  std::optional<int> nic_with_dev(std::uint64_t dev) const;
  /// Whether the library could have this net, though no NIC is known by the number.
  bool may_have_net(std::uint64_t dev) const;
  /// Says how the nets were numbered. It is empty unless that was a guess.
  Message net_guess() const;

  /// The library's one route between two GPUs.
  Route hop(int from, int to) const;
  /// Between a GPU and a NIC, with no relay.
  NetRoute net_route(int gpu, int nic, bool sends) const;
  /// The GPU that NCCL would send through to reach a NIC that is far from this one (PXN).
  std::optional<int> relay_to(int nic, int gpu) const;
  /// Channels of any pattern but a ring's are chains, which meet the network at their first GPUs.
  Demand demand(const std::vector<Ring>& channels, int pattern) const;

 private:
  struct Tally;

  void number_nets(int host, const std::vector<std::string>& names);
  void find_own_nets();
  void find_relays();
  std::uint64_t on_host(int host, int number) const;
  void add_hop(Tally& tally, int from, int to, double share) const;
  void add_net_hop(Tally& tally, int gpu, int nic, bool sends, double share) const;

  int kind_;
  const Topology& topology_;
  const std::vector<int>& gpus_;
  int nodes_;
  int sm_ = std::numeric_limits<int>::max();
  GraphDialect dialect_ = GraphDialect::nccl;
  std::vector<const Gpu*> job_;
  std::vector<int> hosts_;  // in order of rank
  std::map<int, std::uint64_t> net_devs_;
  std::set<std::pair<int, int>> own_nets_;  // a GPU, and a NIC that no other serves better
  std::map<int, int> relays_;               // by NIC
  std::vector<std::string> guessed_;
};

}  // namespace gputopo::nccl_graph
