#pragma once

#include <string>

#include "report/wording.hpp"

namespace gputopo {

inline bool is_failure(Outcome outcome) {
  return outcome != Outcome::measured && outcome != Outcome::missing;
}

/// Whether the pair had no peer access, in a test that did not turn it off.
bool lacked_peer_access(const RatedMatrix& rated, int row, int column);

/// A cell's value, spread, peak and route, a line each.
std::string cell_story(const RatedMatrix& rated, int row, int column, const Wording& wording);

}  // namespace gputopo
