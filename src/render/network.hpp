#pragma once

#include "base/json.hpp"
#include "gputopo/host_choice.hpp"

namespace gputopo {

/// One screen, however large the network.
std::string to_text(const Network& network, Spelling spelling);
/// The value of `network`.
Json to_json(const Network& network);

/// What the choice gained over the order of names.
std::vector<std::string> explain_hosts(const HostChoice& choice);
Json to_json(const HostChoice& choice);

}  // namespace gputopo
