#include "choosing.hpp"
#include "commands/commands.hpp"
#include "console.hpp"
#include "gputopo/error.hpp"
#include "measured_flag.hpp"
#include "render/results_json.hpp"
#include "source.hpp"
#include "util/text.hpp"

namespace gputopo::app {
namespace {

int select(const Arguments& arguments) {
  if (!arguments.has("--count") && !arguments.has("--groups")) {
    throw InputError("say how many GPUs with -n");
  }
  const SelectRequest request = select_request(arguments);
  const Topology topology = load_for_planning(arguments, request.objective);
  const JobChoice choice = choose(topology, request, false);
  explain(topology, choice, arguments);
  std::string lines;
  for (const Group& group : choice.selection.groups) lines += comma_list(group.gpus) + "\n";
  print(arguments.has("--json") ? marked_if_measured(to_json(choice.selection), topology).dump()
                                : lines);
  return 0;
}

}  // namespace

Command select_command() {
  return {"select", "Print the GPUs that talk fastest", "gputopo select -t dgx1-v100 -n 4",
          with_source_flags(with_choice_flags(
              {{"-n,--count", "K", "GPUs in each group (default with --groups: an even share)"},
               {"--groups", "G", "Disjoint groups, the weakest as strong as possible"}})),
          select};
}

}  // namespace gputopo::app
