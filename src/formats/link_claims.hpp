#pragma once

#include <map>
#include <optional>
#include <utility>

#include "gputopo/machine.hpp"

namespace gputopo {

/// Gathers what each GPU says about its own links, and keeps what both ends agree on.
class LinkClaims {
 public:
  /// Repeated claims add up, at their lowest rate. The far end is a GPU, a switch or a NUMA node.
  void add(PartId gpu, PartId far_end, LinkKind kind, int count, std::optional<Rate> rate = {});
  /// Appends the wiring. A link that is one-sided or leads back to its GPU is noted and observed.
  void settle(Machine& machine) const;

 private:
  std::map<std::pair<PartId, PartId>, Wiring> claims_;
};

}  // namespace gputopo
