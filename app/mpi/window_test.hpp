#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "message_buffer.hpp"

namespace gputopo::app {

/// What a rank brings to a test.
struct RankTest {
  End own;
  MessageBuffer& buffer;
  bool on_gpu = false;
  std::vector<std::uint64_t> sizes;  ///< In ascending order.
  std::optional<int> windows;
};

/// Runs osu_bw's test between each ordered pair of ranks in turn. It is collective, and gives this
/// rank's row: what it sent to each of the others.
std::vector<Cell> measure_own_row(MessageBuffer& buffer, int bytes, std::optional<int> windows);

/// A rank's part in one round.
struct Meeting {
  int partner = -1;  ///< A rank, or negative for one that sits out.
  bool sends_first = false;
};

/// Runs the test between all partners at once, one way and then the other. It is collective, and
/// gives what this rank sent.
Cell measure_meeting(MessageBuffer& buffer, int bytes, std::optional<int> windows, Meeting meeting);

}  // namespace gputopo::app
