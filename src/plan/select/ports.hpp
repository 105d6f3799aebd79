#pragma once

#include <optional>

#include "plan/select/flaw_table.hpp"
#include "plan/select/search.hpp"

namespace gputopo {

struct PortChoice {
  Groups groups;
  double weakest_port = 0;
  int faults = 0;
  /// If the search stopped early: no choice has a better weakest port than this.
  std::optional<double> open;
};

/// The best groups where each is worth its weakest port, as behind a switch. Without flaws that is
/// a sort. A port of 0 is of no use, and there is no answer if too few others are left.
std::optional<PortChoice> choose_by_ports(const SearchSpace& space,
                                          const std::vector<double>& ports, const FlawTable& flaws);

}  // namespace gputopo
