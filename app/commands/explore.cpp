#include "base/message.hpp"
#include "base/sizes.hpp"
#include "base/text.hpp"
#include "cluster_flags.hpp"
#include "commands/commands.hpp"
#include "console.hpp"
#include "network_flags.hpp"
#include "render/results.hpp"
#include "source.hpp"

namespace gputopo::app {
namespace {

void note_if_list_looks_like_count(const Cluster& cluster, const Arguments& arguments) {
  const int gpu = cluster.kinds().front().gpus.front();
  if (cluster.ranks() > 1 || gpu < 2 || parse_int(arguments.text("--gpus")) != gpu) return;
  tell(
      fmt::format("note: --gpus is a list, so this is GPU {0} alone; for {0} GPUs give, say, 0-{1}",
                  gpu, gpu - 1));
}

int explore(const Arguments& arguments) {
  const std::string sizes =
      arguments.has("--bytes") ? join(arguments.texts("--bytes"), ",") : "8:8G:8";
  ops::ExploreRequest request{cluster_request(arguments),
                              {ops::parse_collectives(arguments.texts("--collective")),
                               naming("--bytes", [&] { return parse_sizes(sizes); })},
                              arguments.number("--rank", 0)};
  if (arguments.has("--graph")) request.graph = arguments.text("--graph");
  if (!request.graph) refuse_flags_without(arguments, with_graph_flags({}), "--graph");
  request.network = network_of(arguments);
  request.hosts = host_list(arguments, "--hosts");
  request.nodes_given = arguments.has("--nodes");
  if (arguments.has("--layout"))
    request.layout = naming("--layout", [&] { return parse_layout(arguments.text("--layout")); });
  const ops::Explored explored = ops::explore(request);
  tell_of_measured(explored.cluster.kinds().front().topology, arguments);
  warn_all(explored.warnings);
  note_if_list_looks_like_count(explored.cluster, arguments);
  arguments.has("--json") ? print_json(to_json(explored)) : print(to_text(explored, as_flag));
  return 0;
}

}  // namespace

Command explore_command() {
  std::vector<Flag> flags =
      with_graph_flags({{"--graph", "FILE", "Also check and rate this file for NCCL_GRAPH_FILE"},
                        {"--rank", "R", "Also print this rank's place, neighbours and transports"},
                        measured_flag()});
  flags.push_back({"--bytes", "SIZES",
                   "Message sizes to predict, such as 8GiB, 1M,1G or 1M:1G:4 (default: 8:8G:8)",
                   true});
  flags.push_back(offering({"--collective", "LIST",
                            "all-reduce, all-gather, reduce-scatter, broadcast, all-to-all, reduce "
                            "or sendrecv (default: all)",
                            true},
                           names_up_to(Collective::sendrecv)));
  flags.push_back({"--layout", "GROUPS",
                   "Also rate these groups of ranks, innermost first, such as tp=8,pp=4,dp=16"});
  flags = with_network_flags(flags);
  flags.push_back({"--hosts", "LIST",
                   "The network's host for each node, in order, as a hostlist or a file (default: "
                   "the Slurm job's)",
                   true});
  return {"explore", "Find the rings and trees of a node or a cluster",
          "gputopo explore -t dgx-h100 --nodes 4 --rank 9",
          with_source_flags(with_cluster_flags(flags)), explore};
}

}  // namespace gputopo::app
