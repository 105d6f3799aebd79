#pragma once

#include "gputopo/measured_topology.hpp"

namespace gputopo {

/// measured_topology, but without the verdicts of the check.
Topology fitted_topology(const Measurement& measurement, const std::optional<Topology>& machine,
                         Objective objective);

}  // namespace gputopo
