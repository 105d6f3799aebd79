#pragma once

#include "gputopo/measurement.hpp"
#include "gputopo/network.hpp"

/// Which pairs of hosts to test, so that few rounds name a slow part.
namespace gputopo {

struct HostPair {
  std::string from;  ///< The sender, in a test that runs one way.
  std::string to;
  /// The device of each for one run on each rail. Empty where they are unknown.
  std::vector<std::pair<std::string, std::string>> devices;
};

/// No host is in two of its pairs, so they run at once.
using PairRound = std::vector<HostPair>;

struct PairPlan {
  std::vector<PairRound> rounds;
  Messages warnings;
};

/// At most four rounds, which give each host different partners. With a network, two stay inside
/// its narrowest domains and the others load their uplinks. Throws Unavailable for under two hosts.
PairPlan plan_pairs(const std::vector<std::string>& hosts,
                    const std::optional<Network>& network = std::nullopt);

/// Every pair, in as few rounds as can hold them. Throws InputError past limits::paired_hosts.
PairPlan plan_all_pairs(const std::vector<std::string>& hosts,
                        const std::optional<Network>& network = std::nullopt);

/// An end that needs another run.
struct Doubt {
  HostEnd end;
  std::optional<int> leaving;  ///< The run must load the uplinks of its domain in this tier.
  bool receives = false;       ///< It was slow only as the receiver.
};

struct Meeting {
  std::string a;
  std::string b;
  bool went_well = true;
};

/// What earlier runs have shown.
struct Retest {
  std::vector<Doubt> doubts;
  std::vector<HostEnd> sound;  ///< Ends that can be partners.
  std::vector<Meeting> met;
  std::vector<std::pair<HostEnd, HostEnd>> again;  ///< Pairs to run once more as they were.
};

/// Gives each doubt a sound partner, a new one if it can, in at most four rounds.
PairPlan plan_retest(const Retest& retest, const std::optional<Network>& network = std::nullopt);

}  // namespace gputopo
