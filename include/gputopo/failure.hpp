#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "gputopo/cluster.hpp"

/// What a machine would be like with a part out of order.
namespace gputopo {

struct FailedGpu {
  int index = 0;
};

/// The NVLink or xGMI links between two GPUs, or between a GPU and its switch.
struct FailedLink {
  int gpu = 0;
  std::optional<int> other;  ///< Nothing stands for the switch.
  std::optional<int> count;  ///< Nothing stands for all of them.
};

struct FailedNic {
  /// In a topology of several hosts, `HOST/NAME` is one port, and a bare name one on each host.
  std::string name;
};

using Failure = std::variant<FailedGpu, FailedLink, FailedNic>;

/// Takes `gpu:3`, `nic:mlx5_0`, `link:0-3` and `link:0-switch`, the last two with an optional
/// `:COUNT`. Throws InputError.
Failure parse_failure(std::string_view text);

/// The other GPUs keep their indices, and a failed NIC stays listed, with its port down.
/// Throws InputError if the machine has no such part.
Topology without(const Topology& topology, const Failure& failure);

/// The same in `count` nodes from `first_node` on. Ranks are numbered anew.
Cluster without(const Cluster& cluster, const Failure& failure, int first_node, int count = 1);

}  // namespace gputopo
