#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gputopo/predict.hpp"

/// How a training job divides its ranks into groups, and what those get.
namespace gputopo {

struct GroupKind {
  std::string name;  ///< Such as `tp`.
  int size = 1;
  Collective collective = Collective::all_reduce;
};

/// The first is innermost: its groups are runs of neighbouring ranks.
using Layout = std::vector<GroupKind>;

/// Takes `tp=8,pp=4,dp=16`, and also `ep` and `cp`. Throws InputError.
Layout parse_layout(std::string_view text);

/// What the slowest group of a kind gets while all of them run. Groups of one rank have no figures.
struct GroupRate {
  GroupKind kind;
  std::optional<double> peak;   ///< The bus bandwidth in GB/s at which something is full.
  std::optional<double> busbw;  ///< Predicted for the same traffic: by rings, or else directly.
  std::string bottleneck;       ///< In words.
};

/// `bytes` is the size of a message, and `network` may be null. Throws InputError unless the sizes
/// multiply to the number of ranks.
std::vector<GroupRate> rate_layout(const Cluster& cluster, const Layout& layout,
                                   std::uint64_t bytes, const ClusterNetwork* network = nullptr);

}  // namespace gputopo
