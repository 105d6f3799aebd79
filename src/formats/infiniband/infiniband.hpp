#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "gputopo/network.hpp"

namespace gputopo {

/// By GUID: what to take for the description of a card or a switch.
using GuidNames = std::map<std::uint64_t, std::string>;

/// A GUID and a name on each line, in either order.
GuidNames read_guid_names(std::string_view text);

bool looks_like_ibnetdiscover(std::string_view text);
Cabling read_ibnetdiscover(std::string_view text, const GuidNames& names);

/// What it prints with `-p`.
bool looks_like_ibnetdiscover_ports(std::string_view text);
Cabling read_ibnetdiscover_ports(std::string_view text, const GuidNames& names);

}  // namespace gputopo
