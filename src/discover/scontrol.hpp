#pragma once

#include <string>

namespace gputopo {

/// What `scontrol show topology` prints, which is nothing without a topology plugin. Throws
/// Unavailable if it fails.
std::string scontrol_topology();

}  // namespace gputopo
