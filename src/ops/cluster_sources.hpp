#pragma once

#include "gputopo/ops/traffic.hpp"

/// The cluster that a request describes.
namespace gputopo::ops {

Cluster intact_cluster(const ClusterRequest& request, Messages& warnings);
Cluster with_failures(Cluster cluster, const ClusterRequest& request);

}  // namespace gputopo::ops
