// The only file that includes RapidCheck, whose header is slow to compile.

#include "support/property.hpp"

#include <gtest/gtest-spi.h>
#include <rapidcheck.h>

namespace gputopo::test {

void for_random_cases(int smallest, int largest,
                      const std::function<void(std::uint32_t seed, int size)>& property) {
  EXPECT_TRUE(rc::check([&] {
    const auto seed = *rc::gen::noShrink(rc::gen::resize(100, rc::gen::arbitrary<std::uint32_t>()));
    const int size = *rc::gen::resize(100, rc::gen::inRange(smallest, largest + 1));
    testing::TestPartResultArray failures;
    {
      const testing::ScopedFakeTestPartResultReporter reporter(&failures);
      property(seed, size);
    }
    if (failures.size() > 0) RC_FAIL(testing::PrintToString(failures.GetTestPartResult(0)));
  }));
}

}  // namespace gputopo::test
