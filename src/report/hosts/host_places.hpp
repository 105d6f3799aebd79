#pragma once

#include <string>
#include <string_view>
#include <unordered_map>

#include "gputopo/host_check.hpp"
#include "report/hosts/host_report.hpp"

namespace gputopo {

struct HostPlace {
  int row = 0;
  int column = 0;  ///< Of its own cell, which in a map of pairs is on the diagonal.
};

/// Where the hosts of some runs lie. The runs must outlive it.
struct HostPlaces {
  HostMap frame;  ///< All but its title, cells and blamed parts.
  std::unordered_map<std::string_view, HostPlace> of_host;
};

/// Orders hosts by domain and then by name. Where room is short, neighbours share a row or a cell.
HostPlaces place_hosts(const std::vector<JudgedRun>& runs, const std::optional<Network>& network,
                       const HostRoom& room);

}  // namespace gputopo
