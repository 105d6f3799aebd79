#pragma once

#include <string_view>

namespace gputopo {

/// Where a figure comes from, the most trusted first.
enum class Origin {
  reported,  ///< The machine or its dump said so.
  nominal,   ///< The vendor's figure for a part that is known to be there.
  assumed,   ///< A guess. The topology's notes say what was guessed.
};

/// A peak in GB/s (10^9 bytes a second), in one direction.
struct Rate {
  double gbps = 0;
  Origin origin = Origin::assumed;

  bool operator==(const Rate&) const = default;
};

std::string_view name_of(Origin origin);

}  // namespace gputopo
