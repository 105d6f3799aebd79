#pragma once

#include "gputopo/check.hpp"
#include "gputopo/network.hpp"

namespace gputopo {

/// Judges each cable, host and leaf against its like. With no real cables, all is unchecked.
std::vector<Finding> check_network(const Network& network);

/// The same, and then what has changed since `older`.
std::vector<Finding> check_network(const Network& network, const Network& older);

}  // namespace gputopo
