#pragma once

#include "gputopo/select.hpp"

namespace gputopo {

/// Throws InputError if the request contradicts itself.
void check_consistent(const SelectRequest& request);

}  // namespace gputopo
