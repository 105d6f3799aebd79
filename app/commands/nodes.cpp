#include "base/allowance.hpp"
#include "base/collections.hpp"
#include "commands/commands.hpp"
#include "console.hpp"
#include "network_flags.hpp"
#include "render/network.hpp"

namespace gputopo::app {
namespace {

int nodes(const Arguments& arguments) {
  const int ranks = arguments.number("--ranks-per-host").value_or(1);
  const HostChoice choice = ops::choose_nodes(
      {network_of(arguments), host_list(arguments, "--among"), host_list(arguments, "--exclude"),
       arguments.number("--count"), arguments.number("--segment").value_or(1)});
  check_limit(std::ssize(choice.hosts) * ranks, std::int64_t{8} * limits::ranks,
              "lines; give a smaller --ranks-per-host");
  for (const std::string& line : explain_hosts(choice)) {
    if (!arguments.has("--quiet")) tell(line);
  }
  warn_all(choice.warnings);
  std::string lines;
  for (const std::string& host : choice.hosts) {
    for (int rank = 0; rank < ranks; ++rank) (lines += host) += '\n';
  }
  arguments.has("--json") ? print_json(to_json(choice)) : print(lines);
  return 0;
}

}  // namespace

Command nodes_command() {
  return {
      "nodes",
      "Choose the hosts that are nearest to each other, and print them in the order for ranks",
      "echo 'SwitchName=leaf Nodes=gpu[1-8]' | gputopo nodes --network - -n 4",
      with_network_flags({{"-n,--count", "K", "Hosts to choose (default: order them all)"},
                          {"--among", "HOSTS",
                           "A hostlist or a file of the hosts to choose from (default: the Slurm "
                           "job's, else all compute hosts)",
                           true},
                          {"--exclude", "HOSTS", "Hosts to leave out", true},
                          {"--segment", "S", "Keep each run of S hosts in one narrowest domain"},
                          {"--ranks-per-host", "N", "Print each host N times"},
                          {"-q,--quiet", "", "Print no explanation"},
                          {"--json", "", "Print one JSON object"}}),
      nodes};
}

}  // namespace gputopo::app
