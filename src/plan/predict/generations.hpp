#pragma once

#include <algorithm>
#include <string_view>

#include "gputopo/topology.hpp"

namespace gputopo {

/// Microseconds, under each of the two protocols that a library chooses between.
struct Latency {
  double eager = 0;  ///< Flags travel with the data: quick to start, but wasteful.
  double bulk = 0;

  Latency operator+(Latency other) const { return {eager + other.eager, bulk + other.bulk}; }
  Latency operator*(double times) const { return {eager * times, bulk * times}; }
  void raise_to(Latency other) {
    *this = {std::max(eager, other.eager), std::max(bulk, other.bulk)};
  }
};

/// What collectives get from one generation of link.
struct LinkGeneration {
  std::string_view name;
  double efficiency = 0;  ///< The share of the peak that large messages attain.
  Latency hop;
  double nvls_efficiency = 0;  ///< The same through a switch that reduces. 0 if its switch cannot.
  bool compared = false;       ///< A published collective run backs the efficiency.
};

/// `gpu` is one of the job's, and tells which NVLink or xGMI this is.
const LinkGeneration& generation_of(LinkKind kind, const Gpu& gpu);
const LinkGeneration& network_generation();
/// The fixed cost of one call.
Latency launch_latency(Vendor vendor);

}  // namespace gputopo
