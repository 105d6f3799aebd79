#pragma once

#include <cstdint>
#include <vector>

namespace gputopo {

/// A domain with room for a job. The root is the whole network.
struct Room {
  int size = 0;   ///< In segments.
  int hosts = 0;  ///< Those that are free.
  int leaf = -1;  ///< Its position in the narrowest tier, if it is in that one.
  std::vector<Room> children;
  int shape = 0;  ///< The search sets it, alike for rooms that can stand in for each other.
};

struct Leaves {
  std::vector<int> chosen;
  bool optimal = true;
};

/// Narrowest domains that hold `wanted` segments, which the root must have. All are equally deep.
Leaves fewest_domains(Room root, int wanted, std::int64_t step_limit);

}  // namespace gputopo
