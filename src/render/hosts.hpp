#pragma once

#include "base/json.hpp"
#include "gputopo/host_check.hpp"
#include "gputopo/pair_rounds.hpp"

namespace gputopo {

/// A line a pair: the round, both hosts, and the devices of each where they are known.
/// Throws InputError for a name that is not one word.
std::string to_text(const PairPlan& plan);
Json to_json(const PairPlan& plan);

/// The counts, the parts, and the runs that are slow or unfinished. Null if there are no runs.
Json to_json(const HostVerdict& verdict);

/// The hosts that standing failures blame, a line each.
std::string blamed_hosts_text(const std::vector<Finding>& findings);

}  // namespace gputopo
