#pragma once

#include <cstdint>

#include "gputopo/network.hpp"

namespace gputopo {

struct HostRequest {
  /// The hosts to choose from. They need not be the network's. With none, its compute hosts.
  std::optional<std::vector<std::string>> among;
  std::vector<std::string> exclude;
  std::optional<int> count;  ///< With none, all are taken, and only ordered.
  int segment = 1;           ///< Each run of so many hosts stays in one narrowest domain.
  std::int64_t step_limit = 200'000'000;
};

/// How a list of hosts lies in one tier. Those of unknown place are not counted.
struct TierUse {
  int domains = 0;
  int crossings = 0;  ///< The hops between two domains of a ring through the list.

  bool operator==(const TierUse&) const = default;
};

struct HostChoice {
  std::vector<std::string> hosts;  ///< A ring in this order enters each domain once.
  std::vector<TierUse> tiers;      ///< From the narrowest.
  std::vector<TierUse> by_name;    ///< The same for as many hosts taken in order of name.
  bool optimal = true;             ///< No choice has fewer domains.
  Messages warnings;
};

/// The hosts in the fewest domains of the widest tier, then of the next, and so on. Among equals,
/// they leave the fewest hosts unused in their narrowest domains, and then in the wider ones.
/// Hosts of unknown place go last. Throws InputError for a request that contradicts itself, and
/// Unavailable if there are too few hosts.
HostChoice choose_hosts(const Network& network, const HostRequest& request);

}  // namespace gputopo
