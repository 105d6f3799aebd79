#pragma once

#include "diagnose/cabling/survey.hpp"

namespace gputopo::diagnose {

/// How the compute hosts of one domain are cabled.
struct DomainSlots {
  DomainSlots(const Survey& survey, int domain) {
    for (const int host : survey.network.narrowest()[domain].hosts) {
      if (!survey.is_compute(host)) continue;
      hosts.push_back(host);
      for (const int port : survey.network.ports_of(host)) {
        const auto slot = survey.network.slot_of(port);
        if (!slot) continue;
        ++leaves[*slot][survey.cabling.ports[port].leaf];
        ++devices[*slot][survey.device_of(port)];
      }
    }
  }

  std::vector<int> hosts;
  std::map<int, Tally<int>> leaves;           ///< By slot.
  std::map<int, Tally<std::string>> devices;  ///< By slot.
};

}  // namespace gputopo::diagnose
