#pragma once

namespace gputopo {

/// A part or figure at this share of its like or its reference, or less, fails.
inline constexpr double failing_share = 0.6;

}  // namespace gputopo
