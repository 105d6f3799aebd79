#include "measure/schedule.hpp"

#include <gtest/gtest.h>

#include <set>

#include "support/property.hpp"
#include "support/random_machine.hpp"

namespace gputopo::test {
namespace {

TEST(Schedule, EveryPairRunsOnceAndARoundSharesNothing) {
  for_random_cases(2, 10, [](auto seed, int size) {
    const Topology topology = random_machine(seed, size);
    std::vector<PairToSchedule> pairs;
    for (const int from : topology.gpu_indices()) {
      for (const int to : topology.gpu_indices()) {
        if (from != to) pairs.push_back({from, to});
      }
    }
    std::set<int> scheduled;
    for (const auto& round : schedule_rounds(topology, pairs, false)) {
      std::set<int> senders, receivers, channels;
      for (const int position : round) {
        const PairToSchedule& pair = pairs[position];
        EXPECT_TRUE(scheduled.insert(position).second);
        EXPECT_TRUE(senders.insert(pair.from).second && receivers.insert(pair.to).second);
        const Route route = topology.copy_route(topology.gpu(pair.from), topology.gpu(pair.to));
        for (const Step step : route.steps) EXPECT_TRUE(channels.insert(step.channel()).second);
      }
    }
    EXPECT_EQ(scheduled.size(), pairs.size());
  });
}

}  // namespace
}  // namespace gputopo::test
