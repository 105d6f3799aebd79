#pragma once

#include <cstdint>
#include <functional>

namespace gputopo::test {

/// Has RapidCheck try a property on seeds and on sizes in a range, and shrink a case that fails.
/// The property reports with GoogleTest's EXPECT and ASSERT macros.
void for_random_cases(int smallest, int largest,
                      const std::function<void(std::uint32_t seed, int size)>& property);

}  // namespace gputopo::test
