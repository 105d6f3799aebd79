#pragma once

#include <string>

#include "gputopo/routing.hpp"
#include "util/json.hpp"

namespace gputopo {

/// Long lists are cut short, unless `everything` is set.
std::string format_routes(const Topology& topology, const RoutePlan& plan, bool everything);
Json to_json(const Topology& topology, const RoutePlan& plan);

}  // namespace gputopo
