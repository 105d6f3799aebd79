#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gputopo/cluster_network.hpp"

namespace gputopo {

/// Switches of one domain that its own cables join, such as those of one rail. Traffic from one
/// such block to another takes the uplinks of both.
struct SwitchBlock {
  int domain = 0;
  int uplinks = 0;
  std::optional<double> gbps = 0;  ///< Of them all.
};

struct TierBlocks {
  const Tier* domains = nullptr;
  std::vector<SwitchBlock> blocks;
  std::vector<int> block_of;  ///< By switch, or -1.
};

/// From the narrowest tier. Empty unless the cabling is physical.
std::vector<TierBlocks> switch_blocks(const Network& network);

struct ClusterNetwork::Data {
  Network network;
  Cluster cluster;
  std::vector<TierBlocks> tiers;
  std::vector<std::string> names;        ///< By node: that of its first host.
  std::vector<std::vector<int>> leaves;  ///< By node and NIC: its switch, or -1 if none is known.
  Messages notes;
};

}  // namespace gputopo
