#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "gputopo/topology.hpp"

/// Where figures were measured and the wiring is unknown, nothing shows that a GPU's pairs can run
/// at once. They then share the rate of its best pair.
namespace gputopo {

/// The link of that best pair, or nothing if the rule does not hold for this GPU.
std::optional<Step> shared_link(const Topology& topology, PartId gpu);

/// How long traffic between GPUs takes at those rates.
class SharedTimes {
 public:
  explicit SharedTimes(const Topology& topology);

  void add(PartId from, PartId to, double bytes);
  /// The seconds until the one has sent all and the other has received all.
  double between(PartId from, PartId to) const { return std::max(sent_[from], received_[to]); }

 private:
  std::vector<double> seconds_a_byte_, sent_, received_;  // by part
};

}  // namespace gputopo
