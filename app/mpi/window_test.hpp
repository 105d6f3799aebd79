#pragma once

#include <optional>
#include <vector>

#include "message_buffer.hpp"

namespace gputopo::app {

/// Runs osu_bw's test between each ordered pair of ranks in turn. It is collective, and gives this
/// rank's row: what it sent to each of the others.
std::vector<Cell> measure_own_row(MessageBuffer& buffer, int bytes, std::optional<int> windows);

}  // namespace gputopo::app
