#pragma once

#include "gputopo/ops/network.hpp"
#include "gputopo/ops/source.hpp"
#include "gputopo/pair_rounds.hpp"

namespace gputopo::ops {

struct PairsRequest {
  NetworkSource network;  ///< It may name none. Inside a Slurm job the default is `slurm`.
  /// By default the Slurm job's hosts, or those of `after`, or the network's compute hosts.
  std::optional<HostList> among;
  std::optional<HostList> exclude;
  std::vector<ResultSource> after;  ///< Files or folders. Only what they leave in doubt is tested.
  bool all = false;
  Environment environment = current_environment();
};

PairPlan choose_pairs(const PairsRequest& request);

}  // namespace gputopo::ops
