#pragma once

#include "command.hpp"
#include "gputopo/ops/network.hpp"

/// The flags that say which network a command works on.
namespace gputopo::app {

/// Adds `--network` and `--names`.
std::vector<Flag> with_network_flags(std::vector<Flag> flags);

/// From `--network` or GPUTOPO_NETWORK. It may name none.
ops::NetworkSource network_of(const Arguments& arguments);

/// Gathered over every use of the flag.
std::optional<ops::HostList> host_list(const Arguments& arguments, const std::string& flag);

}  // namespace gputopo::app
