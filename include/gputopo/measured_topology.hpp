#pragma once

#include <optional>

#include "gputopo/measurement.hpp"
#include "gputopo/select.hpp"

namespace gputopo {

/// A topology for planning, whose rates are measured figures and not peaks. Its first note says
/// which test they come from. select_gpus leaves out what check_measurement fails in any test.
///
/// The wiring is that of `machine`, else the measurement's own. For rings and routes, links stay
/// shared. With no wiring, each pair has its own figure, and a GPU's rings share its best one. For
/// `mean` and `min`, each pair gets its own figure.
/// Throws InputError if no bandwidth between GPUs was measured, or it was on another machine.
Topology measured_topology(const Measurement& measurement,
                           const std::optional<Topology>& machine = std::nullopt,
                           Objective objective = Objective::ring);

/// Whether a topology comes from measured_topology. Its measured rates are Origin::reported.
bool is_measured(const Topology& topology);

}  // namespace gputopo
