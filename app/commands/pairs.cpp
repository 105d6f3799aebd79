#include "gputopo/ops/pairs.hpp"
#include "base/collections.hpp"
#include "commands/commands.hpp"
#include "console.hpp"
#include "network_flags.hpp"
#include "render/hosts.hpp"

namespace gputopo::app {
namespace {

int pairs(const Arguments& arguments) {
  ops::PairsRequest request{.network = network_of(arguments),
                            .among = host_list(arguments, "--among"),
                            .exclude = host_list(arguments, "--exclude"),
                            .all = arguments.has("--all")};
  if (has(arguments.texts("--after"), "")) throw InputError("--after is empty; give the results");
  if (!arguments.operands.empty() && !arguments.has("--after"))
    throw InputError("name hosts with --among, and results with --after");
  append(request.after, arguments.texts("--after"));
  append(request.after, arguments.operands);  // the rest of `--after *.log`
  const PairPlan plan = ops::choose_pairs(request);
  warn_all(plan.warnings);
  if (plan.rounds.empty() && plan.warnings.empty()) tell("nothing is in doubt");
  arguments.has("--json") ? print_json(to_json(plan)) : print(to_text(plan));
  return 0;
}

}  // namespace

Command pairs_command() {
  return {"pairs",
          "Print the few rounds of pair tests that name a slow host, NIC or switch",
          "gputopo pairs --among 'gpu[1-8]'",
          with_network_flags(
              {{"--among", "HOSTS",
                "A hostlist or a file of the hosts to test (default: the Slurm job's, else those "
                "of the results, else all compute hosts)",
                true},
               {"--exclude", "HOSTS", "Hosts to leave out", true},
               {"--after", "FILE",
                "Results, or a folder of them. Test only what they leave in doubt", true},
               {"--all", "", "Test every pair"},
               {"--json", "", "Print one JSON object"}}),
          pairs,
          Operands::files};
}

}  // namespace gputopo::app
