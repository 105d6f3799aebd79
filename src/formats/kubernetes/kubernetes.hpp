#pragma once

#include <string_view>

#include "gputopo/export.hpp"
#include "gputopo/network.hpp"

namespace gputopo {

/// With a number after it, from 0 for the leaves. It is the one family that has any depth.
inline constexpr std::string_view tier_label = "fabric.topograph.run/tier-";

/// What `kubectl get nodes -o json` prints.
bool looks_like_node_list(std::string_view text);
Cabling read_node_list(std::string_view text);
Exported write_node_labels(const Network& network);

}  // namespace gputopo
