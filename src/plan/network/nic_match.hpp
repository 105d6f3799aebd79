#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "gputopo/cluster.hpp"
#include "gputopo/network.hpp"

namespace gputopo {

/// Tells which NIC of one host of a node each of a network's ports is.
class NicMatch {
 public:
  /// `place` is a position in the topology's hosts, and `hosts` are the network's that take it.
  NicMatch(const NodeKind& kind, int place, const Network& network, std::span<const int> hosts);

  bool by_name() const { return !named_.empty(); }
  /// Beside the host's ports: a position in Topology::nics(), or -1 if the node has none left.
  std::vector<int> nics_of(int host) const;

 private:
  const Network& network_;
  std::map<std::pair<std::string, int>, int> named_;  // by device and port number
  std::vector<int> slots_;
};

}  // namespace gputopo
