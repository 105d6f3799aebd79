#pragma once

#include <algorithm>
#include <vector>

#include "diagnose/wiring/rules.hpp"

/// A node's host beside the one that it should be like.
namespace gputopo::wiring {

inline constexpr int every_host = -1;

/// One host of a topology.
struct Side {
  Side(const Topology& whole, const Devices& all, int host) : topology(whole), devices(all) {
    for (const Device& device : all.all()) {
      if (host != every_host && device.host != host) continue;
      gpus.push_back(&device);
      if (device.links_known) wired.push_back(&device);
    }
    for (const Nic& nic : whole.nics()) {
      if (!is_cluster_port(nic) || (host != every_host && whole.part(nic.part).host != host))
        continue;
      (nic.state == PortState::down ? ports_down : ports).push_back(&nic);
    }
  }

  bool has_any(int Device::*links) const {
    return std::ranges::any_of(wired, [&](const Device* device) { return device->*links > 0; });
  }

  const Topology& topology;
  const Devices& devices;
  DeviceGroup gpus, wired;
  std::vector<const Nic*> ports, ports_down;
};

struct Comparison {
  const Node& node;
  Side found, expected;
  Blame host;  ///< Empty where the node has one host.
};

void expect_nics(const Comparison& sides, Verdicts& verdicts);
void expect_nic_speeds(const Comparison& sides, Verdicts& verdicts);

}  // namespace gputopo::wiring
