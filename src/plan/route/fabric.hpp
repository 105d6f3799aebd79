#pragma once

#include <span>
#include <vector>

#include "base/collections.hpp"
#include "gputopo/topology.hpp"

namespace gputopo {

/// The links that a path uses, each as its Step::channel().
using Channels = std::vector<int>;
inline Step step_of(int channel) { return {channel / 2, channel % 2 == 0}; }

/// The NVLink or xGMI graph of a job. Its vertices are the job's devices, in order of their lowest
/// GPU, and then the switches.
class JobFabric {
 public:
  struct Arc {
    int head;
    int channel;
  };

  JobFabric(const Topology& topology, const std::vector<int>& ascending_gpus);

  int devices() const { return count_of(relay_gpus_); }
  int vertices() const { return count_of(arcs_); }
  int channels() const { return 2 * count_of(topology_.links()); }
  /// -1 for a MIG slice, which has no use of the fabric.
  int device_of(const Gpu& gpu) const { return gpu.slice == Slice::mig ? -1 : vertex_[gpu.part]; }
  /// The GPU that forwards data at the far end of a channel, or -1 for a switch.
  int relay_after(int channel) const;
  const std::vector<Arc>& arcs(int vertex) const { return arcs_[vertex]; }
  /// In bytes a second.
  double capacity(int channel) const { return 1e9 * topology_.capacity(step_of(channel)); }

  /// The devices that a link or a switch joins to this one, ascending.
  const std::vector<int>& neighbours(int device) const { return neighbours_[device]; }
  /// 1 for neighbours, and -1 where the fabric does not join the devices.
  int hops(int from, int to) const { return distance_(from, to); }
  /// Between neighbours. A rate from a matrix has no count, so the rate stands in.
  double link_count(int from, int to) const;
  /// The path along devices of which each is a neighbour of the last.
  Channels along(std::span<const int> devices) const;
  /// Up to `most` paths with the fewest relays, the lowest indices first.
  std::vector<Channels> shortest_paths(int from, int to, int most) const;

 private:
  struct OneHop {
    int first = -1;
    int second = -1;  ///< Out of a switch.
  };

  void find_neighbours(int device);
  void find_distances(int device);
  void extend(std::vector<int>& devices, int to, int most, std::vector<Channels>& found) const;

  const Topology& topology_;
  std::vector<int> vertex_;
  std::vector<int> relay_gpus_;
  std::vector<std::vector<Arc>> arcs_;
  std::vector<std::vector<int>> neighbours_;
  Square<OneHop> hop_;
  Square<int> distance_;
};

/// A flow for which there is a choice of paths.
struct Transfer {
  int from;  ///< A device.
  int to;
  double bytes;
  Channels path;
};

struct RouteProblem {
  const JobFabric& fabric;
  std::vector<Transfer> transfers;
  std::vector<double> fixed_bytes;  ///< On each channel, from flows that have no choice.
  double least_seconds = 0;         ///< What those flows take.

  /// The bytes on each channel, with the transfers on their present paths.
  std::vector<double> loads() const;
  double seconds() const;
};

}  // namespace gputopo
