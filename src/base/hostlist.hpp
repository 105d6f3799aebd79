#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/allowance.hpp"

/// Slurm's lists of hosts, such as `rack[1-2]-n[01-18],login`.
namespace gputopo {

/// Bounds what all the lists of one file expand to.
inline Allowance hostlist_allowance() {
  return {16 * limits::network_hosts, "names in all the hostlists together"};
}

/// In the order given, with any repeats. Throws InputError, also past limits::network_hosts.
std::vector<std::string> expand_hostlist(std::string_view list, Allowance& names);
std::vector<std::string> expand_hostlist(std::string_view list);

/// Keeps the order. Only a number at the end of a name goes in brackets, which every Slurm reads.
std::string compress_hostlist(const std::vector<std::string>& names);

/// Orders runs of digits by their value, so that `n9` comes before `n10`.
bool natural_less(std::string_view a, std::string_view b);
/// Each name once, in that order.
std::vector<std::string> distinct_names(std::vector<std::string> names);

/// Such as `n1, n2, n3 and 5 more`, for a message.
std::string some_names(const std::vector<std::string>& names, int most = 3);

}  // namespace gputopo
