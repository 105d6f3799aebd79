#pragma once

#include <string_view>

#include "gputopo/topology.hpp"

namespace gputopo {

/// What collectives get from one generation of link.
struct LinkGeneration {
  std::string_view name;
  double efficiency = 0;       ///< The share of the peak that large messages attain.
  double nvls_efficiency = 0;  ///< The same through a switch that reduces. 0 if its switch cannot.
  bool compared = false;       ///< A published collective run backs the efficiency.
};

/// `gpu` is one of the job's, and tells which NVLink or xGMI this is.
const LinkGeneration& generation_of(LinkKind kind, const Gpu& gpu);
const LinkGeneration& network_generation();

}  // namespace gputopo
