#pragma once

#include "gputopo/pair_rounds.hpp"

namespace gputopo {

inline constexpr int most_rounds = 4;

/// The hosts to pair, which go by their positions, and where they lie.
class PairSite {
 public:
  PairSite(std::vector<std::string> hosts, const std::optional<Network>& network);

  int size() const { return static_cast<int>(hosts_.size()); }
  const std::string& name(int host) const { return hosts_[host]; }
  bool has_network() const { return network_ != nullptr; }
  int tiers() const;
  /// -1 for all hosts of unknown place, and above the widest tier.
  int domain(int host, int tier) const;
  bool joins(int host, int other) const;
  /// The sets of hosts that switches join.
  std::vector<std::vector<int>> islands() const;

  /// With the devices of each rail that both hosts are on.
  HostPair pair_of(int from, int to) const;
  /// Names the hosts that the network lacks.
  Messages warnings() const;

 private:
  std::vector<std::string> hosts_;
  const Network* network_;
  std::vector<std::optional<int>> in_network_;
};

}  // namespace gputopo
