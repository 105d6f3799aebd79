#pragma once

#include <vector>

#include "plan/place/sites.hpp"

namespace gputopo {

/// The ports of one host that can carry a job's traffic.
class ComputePorts {
 public:
  ComputePorts(const Topology& topology, int host);

  /// Ascending positions in Topology::nics().
  std::vector<int> nearest_to(const Site& site) const;

 private:
  /// Whether a port has under half that speed.
  bool is_outrun(int port, double fastest) const;
  double fastest_of(const std::vector<int>& ports) const;

  const Topology& topology_;
  std::vector<int> ports_;
  double fastest_ = 0;
};

}  // namespace gputopo
