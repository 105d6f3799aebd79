#pragma once

#include <map>
#include <vector>

#include "plan/place/sites.hpp"

namespace gputopo {

/// The ports of one host that can carry a job's traffic.
class ComputePorts {
 public:
  ComputePorts(const Topology& topology, int host);

  /// Ascending positions in Topology::nics(). A site with no parent gets the fastest ports.
  std::vector<int> nearest_to(const Site& site) const;
  /// Ports that are down and nearer to the site than this one, and could have served it.
  std::vector<int> down_and_nearer(const Site& site, int port) const;

 private:
  /// False where the port's speed is unknown.
  bool is_slower(int port, double gbps) const;
  double fastest_of(const std::vector<int>& ports) const;

  const Topology& topology_;
  std::vector<int> ports_;
  std::map<std::optional<PartId>, std::vector<int>> by_switch_;  // those right below one
  std::vector<int> down_;
  double fastest_ = 0;
};

/// The ports that are nearest to any of these GPUs, ascending.
std::vector<int> own_ports(const Topology& topology, const std::vector<int>& gpus);

}  // namespace gputopo
