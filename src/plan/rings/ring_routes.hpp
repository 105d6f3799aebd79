#pragma once

#include <optional>
#include <vector>

#include "gputopo/rings.hpp"

/// The links that a job's traffic takes, and what it gets from them.
namespace gputopo {

using Job = std::vector<const Gpu*>;

/// The pair's equally good routes. Where peer access is off, data is staged in the host's memory.
std::vector<Route> job_routes(const Topology& topology, const Gpu& from, const Gpu& to,
                              const Job& job);

/// Over NVLink to a GPU of the job beside that NIC, and on from there, as NCCL's PXN sends.
std::optional<Route> relay_to_nic(const Topology& topology, const Gpu& from, int nic,
                                  const Job& job);

struct RingRoutes {
  std::vector<Route> hops;  ///< From each GPU to the next.
  std::optional<Route> in;  ///< From `nic_in`'s card.
  std::optional<Route> out;
};

/// A ring leaves by a relay where its NIC is not the last GPU's own. Throws InputError for a GPU or
/// NIC that the topology lacks.
RingRoutes routes_of(const Topology& topology, const Ring& ring, const Job& job);

/// The GB/s that large messages get from a link. `gpu` is one of the job's.
double attained_rate(const Topology& topology, const Link& link, const Gpu& gpu);

/// As best_rings, but by those rates, which are then the peak and the bound too.
RingSet attained_rings(const Topology& topology, const std::vector<int>& gpus);

}  // namespace gputopo
