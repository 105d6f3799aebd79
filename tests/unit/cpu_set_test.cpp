#include "gputopo/cpu_set.hpp"

#include <gtest/gtest.h>

#include "gputopo/error.hpp"

namespace gputopo {
namespace {

TEST(CpuSet, PrintsAsALinuxList) { EXPECT_EQ(CpuSet::parse("40-59,3,0-2").str(), "0-3,40-59"); }

TEST(CpuSet, MaskWordsRunFromTheHighest) {
  EXPECT_EQ(CpuSet::parse_mask("00000001,0000000c")->str(), "2-3,32");
  EXPECT_EQ(CpuSet::parse("2-3,32").mask(), "00000001,0000000c");
  EXPECT_FALSE(CpuSet::parse_mask("0,xyz"));
}

TEST(CpuSet, RefusesBrokenLists) {
  for (const char* list : {"3-1", "a", "1-", "-1", "0-99999999"}) {
    EXPECT_THROW(CpuSet::parse(list), InputError) << list;
  }
}

}  // namespace
}  // namespace gputopo
