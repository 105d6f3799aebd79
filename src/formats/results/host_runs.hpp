#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "gputopo/measurement.hpp"

/// What the readers share that find runs on hosts.
namespace gputopo {

/// A sweep as one figure: the median of its three largest sizes, so that one disturbed size decides
/// nothing. Without a figure it has failed.
HostRun run_of_sweep(const Series& sweep, std::string test, std::vector<HostEnd> ends);

/// For a tool that does not print its two hosts. take_hosts_from_name supplies them.
inline std::vector<HostEnd> unnamed_pair(std::string first_device = {}) {
  return {{"", std::move(first_device)}, {}};
}

/// Gives the runs the hosts and devices that only the file's name tells, and drops those that stay
/// without hosts. A log that failed before any run began gains one.
void take_hosts_from_name(Measurement& result, std::string_view path);

/// A failed run, if the name of a log that cannot be read tells its two hosts.
std::optional<Measurement> result_of_unreadable(const std::string& path);

/// Whether these labels of a table's ends name hosts. `gpu017` does, and `gpu7` does not.
bool are_host_names(const std::vector<std::string_view>& labels);

}  // namespace gputopo
