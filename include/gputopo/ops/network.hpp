#pragma once

#include <variant>

#include "gputopo/export.hpp"
#include "gputopo/host_choice.hpp"
#include "gputopo/masks.hpp"

namespace gputopo::ops {

/// GPUTOPO_NETWORK, or empty.
std::string default_network();

/// The network that an operation works on.
struct NetworkSource {
  std::string name;  ///< A file, `-`, or `slurm` to ask scontrol. With none, it is `fallback`.
  NetworkOptions options;
  std::optional<Network> network;  ///< One that is loaded already. It wins over `name`.
  std::string fallback = default_network();

  const std::string& name_or_fallback() const { return name.empty() ? fallback : name; }
  bool is_named() const { return network || !name_or_fallback().empty(); }
};

/// Throws InputError if none is named, and Unavailable if scontrol does not answer.
Network open_network(const NetworkSource& source);

/// The format of network_export_formats that a file's name stands for.
std::string network_format_of(const std::string& path);

struct NetworkExportRequest {
  NetworkSource network;
  std::string format;
};

Exported export_network(const NetworkExportRequest& request);

/// A Slurm hostlist or the path of a file with a host a line; or the names themselves.
using HostList = std::variant<std::string, std::vector<std::string>>;

/// In the order given, and each once.
std::vector<std::string> hosts_in(const HostList& list);

/// The hostlist of the Slurm job that has this environment, if it is one.
std::optional<std::string> hosts_of_slurm_job(const Environment& environment);

struct NodesRequest {
  NetworkSource network;          ///< Inside a Slurm job the default is `slurm`.
  std::optional<HostList> among;  ///< Inside a Slurm job the default is the job's hosts.
  std::optional<HostList> exclude;
  std::optional<int> count;
  int segment = 1;
  Environment environment = current_environment();
};

HostChoice choose_nodes(const NodesRequest& request);

}  // namespace gputopo::ops
