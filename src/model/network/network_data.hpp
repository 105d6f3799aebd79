#pragma once

#include <unordered_map>

#include "gputopo/network.hpp"

namespace gputopo {

/// In the lists of positions, -1 stands for none.
struct Network::Data {
  Cabling cabling;
  std::vector<std::vector<int>> host_ports;
  std::vector<std::vector<int>> switch_cables;  ///< Without those from a switch to itself.
  std::unordered_map<std::string_view, int> by_name;
  std::unordered_map<std::string, int> by_short_name;
  std::vector<int> in_name_order;  ///< The hosts.
  std::vector<int> level;
  std::vector<int> island;  ///< By switch: equal where cables join them.

  std::vector<Tier> tiers;
  bool has_tiers = true;  ///< Else the one in `tiers` is the whole network.
  std::vector<int> host_domain;
  std::vector<std::vector<int>> switch_domain;  ///< By tier.

  std::optional<int> usual_ports, rails;
  std::vector<int> slot, rail;

  int far_end(int cable, int from) const {
    return cabling.cables[cable].a == from ? cabling.cables[cable].b : cabling.cables[cable].a;
  }
  /// Whether the tiers are made for this host. A scheduler's are for all that it lists.
  bool shapes_tiers(int host) const {
    return !cabling.physical || cabling.hosts[host].role != HostRole::service;
  }
};

// The steps of building a network, in order.
void find_roles(Network::Data& data);
void find_levels(Network::Data& data);
void find_tiers(Network::Data& data);
void arrange_tiers(Network::Data& data);
void find_uplinks(Network::Data& data);
void find_rails(Network::Data& data);

}  // namespace gputopo
