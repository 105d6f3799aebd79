#pragma once

#include <string>
#include <string_view>

#include "gputopo/network.hpp"

namespace gputopo {

/// Throws InputError unless it can be a line of a hostfile.
void check_host_name(std::string_view name);

/// In lower case, and without a DNS domain.
std::string short_host_name(std::string_view name);

/// That name without its digits, which hosts of one kind share.
std::string host_family(std::string_view name);

/// The name that a host itself has for a card: `HCA-5` is `mlx5_4`.
std::string plain_device_name(std::string_view device);

/// As NCCL and UCX name a port: `mlx5_4`, or `mlx5_4:2` for a card's second.
std::string port_name(const HostPort& port);

}  // namespace gputopo
