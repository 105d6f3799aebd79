#pragma once

#include "gputopo/machine.hpp"
#include "util/json.hpp"

namespace gputopo {

/// Reads our topology JSON where it stands inside another document.
Machine read_topology_object(const JsonField& object);

}  // namespace gputopo
