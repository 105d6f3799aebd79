#pragma once

#include <map>
#include <vector>

namespace gputopo {

struct Grouping {
  int groups = 0;
  std::vector<int> group;    ///< By member.
  std::map<int, int> owner;  ///< By switch: the group with the most cables to it.
};

/// Groups the members that share switches. Each lists a switch once for each cable to it, and they
/// are in order of name. A group stands apart while at most `strays` of its cables lead to others.
Grouping group_by_switches(const std::vector<std::vector<int>>& members, double strays);

}  // namespace gputopo
