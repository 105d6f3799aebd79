// `export`, and the lists that it and `explore` take.

#include "base/collections.hpp"
#include "gputopo/ops/traffic.hpp"
#include "ops/cluster_sources.hpp"
#include "ops/loading.hpp"

namespace gputopo::ops {
namespace {

int host_position(const Topology& topology, const std::string& wanted) {
  const auto hosts = topology.hosts();
  const auto named = std::ranges::find(hosts, wanted, &Host::name);
  if (named != hosts.end() && !wanted.empty()) return static_cast<int>(named - hosts.begin());
  const int position = parse_int(wanted.substr(wanted.starts_with('#') ? 1 : 0)).value_or(-1);
  if (position >= 0 && position < count_of(hosts)) return position;
  throw InputError(say("{} has no host {}; give a name from 'show', or a number below {}",
                       topology.name(), in_quotes(wanted), hosts.size()));
}

Exported export_graph(const ExportRequest& request, Messages& warnings) {
  if (request.host)
    throw InputError(say("nccl-graph takes {} in place of {}", Option::gpus, Option::host));
  const ClusterRequest& asked = request.cluster;
  Exported exported =
      export_nccl_graph(with_failures(intact_cluster(asked, warnings), asked), asked.graph_options);
  if (!asked.without.empty()) {
    exported.warnings.push_back(say(
        "a part that really fails can change the library's numbers for the other GPUs and nets; "
        "check the file on that node with 'explore {}'",
        Option::graph));
  }
  return exported;
}

}  // namespace

AddedNodes parse_added_nodes(std::string_view text, const LoadOptions& options) {
  const auto colon = text.rfind(':');
  const auto nodes =
      colon == text.npos || colon == 0 ? std::nullopt : parse_node_count(text.substr(colon + 1));
  if (nodes) return {{std::string(text.substr(0, colon)), options}, *nodes};
  throw InputError(say("{} is {}; give a source and a count of nodes, as in dgx-a100:2",
                       Option::add, in_quotes(text)));
}

// Also a count too large for an int is refused by the limit's name.
std::optional<int> parse_node_count(std::string_view text) {
  const std::string_view digits = trim(text);
  const auto count = parse_int(digits);
  if (!count && !digits.empty() && digits.find_first_not_of("0123456789") == digits.npos) {
    throw InputError(
        say("{} nodes pass the limit of 1,048,576 ranks in one cluster; give fewer nodes",
            in_quotes(digits)));
  }
  return count >= 1 ? count : std::nullopt;
}

std::vector<Collective> parse_collectives(const std::vector<std::string>& lists) {
  std::vector<Collective> collectives;
  for (const std::string& list : lists) {
    for (const auto name : split(list, ',')) {
      const Collective collective = parse_collective(name);
      add_once(collectives, collective);
    }
  }
  return collectives;
}

Exported export_machine(const ExportRequest& request) {
  Messages warnings;
  Exported exported;
  if (request.format == "nccl-graph") {
    exported = export_graph(request, warnings);
  } else {
    const Topology topology = load(request.cluster.source, warnings);
    const auto host =
        request.host ? std::optional(host_position(topology, *request.host)) : std::nullopt;
    exported = export_topology(topology, request.format, {host, request.spelling});
  }
  append(exported.warnings, warnings);
  return exported;
}

}  // namespace gputopo::ops
