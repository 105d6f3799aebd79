#pragma once

#include <vector>

#include "command.hpp"
#include "gputopo/cluster.hpp"

/// The flags that build a cluster from the machine that source.hpp's flags name.
namespace gputopo::app {

/// A command's own flags, then `--gpus`, `--nodes`, `--add` and `--without`.
std::vector<Flag> with_cluster_flags(std::vector<Flag> flags);

Cluster cluster_of(const Arguments& arguments);

/// The two steps of cluster_of: all flags but `--without`, and then that one.
Cluster intact_cluster_of(const Arguments& arguments);
Cluster with_failures(Cluster intact, const Arguments& arguments);

}  // namespace gputopo::app
