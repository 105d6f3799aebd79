#pragma once

#include "gputopo/ops/network.hpp"

/// The defaults that a Slurm job gives to the operations that choose hosts.
namespace gputopo::ops {

/// Those of the list, or else of the job. Throws Unavailable if the list is empty.
std::optional<std::vector<std::string>> hosts_to_choose_from(const std::optional<HostList>& among,
                                                             const Environment& environment);

/// The one that is named, or else inside a job Slurm's, if it has one.
std::optional<Network> network_if_any(const NetworkSource& source, const Environment& environment,
                                      Messages& warnings);

}  // namespace gputopo::ops
