#pragma once

#include <vector>

#include "base/json.hpp"
#include "gputopo/host_check.hpp"
#include "report/rated_matrix.hpp"

namespace gputopo {

/// What `report --json` and `measure --json` print. It needs no cairo.
/// Throws InputError if an input does not fit its topology.
Json to_json(const std::vector<ReportInput>& inputs, const std::vector<RatedMatrix>& rated);
/// The same, with the runs of all inputs as they were judged together.
Json to_json(const std::vector<ReportInput>& inputs, const HostVerdict& verdict);

}  // namespace gputopo
