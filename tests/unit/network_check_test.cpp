#include "gputopo/network_check.hpp"

#include <gtest/gtest.h>

namespace gputopo {
namespace {

// As a scheduler tells it: each host below one of two leaves.
Network scheduled_network(const std::vector<int>& leaves) {
  Cabling cabling{.switches = {{"left"}, {"right"}, {"top"}}, .cables = {{0, 2}, {1, 2}}};
  for (const int leaf : leaves) {
    const int host = static_cast<int>(cabling.hosts.size());
    cabling.hosts.push_back({"n" + std::to_string(host)});
    cabling.ports.push_back({.host = host, .leaf = leaf});
  }
  return Network(cabling);
}

std::string verdicts_of(const std::vector<Finding>& findings) {
  std::string text;
  for (const Finding& each : findings)
    text += each.id + " " + std::string(name_of(each.status)) + ";";
  return text;
}

TEST(NetworkCheck, ASourceWithNoCablesIsUnchecked) {
  EXPECT_EQ(verdicts_of(check_network(scheduled_network({0, 0, 1}))), "network-cables unchecked;");
}

TEST(NetworkCheck, ASourceWithNoCablesStillShowsHostsThatAreGoneOrMoved) {
  const Network older = scheduled_network({0, 0, 1, 1});
  EXPECT_EQ(verdicts_of(check_network(older, older)),
            "network-cables unchecked;changed-host pass;");
  EXPECT_EQ(verdicts_of(check_network(scheduled_network({0, 1, 1}), older)),
            "network-cables unchecked;changed-host:n3 fail;changed-port:n1 warn;");
}

}  // namespace
}  // namespace gputopo
