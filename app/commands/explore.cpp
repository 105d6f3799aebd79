#include "commands/commands.hpp"
#include "console.hpp"
#include "gputopo/error.hpp"
#include "render/plans_text.hpp"
#include "render/results_json.hpp"
#include "source.hpp"
#include "util/collections.hpp"

namespace gputopo::app {
namespace {

int explore(const Arguments& arguments) {
  const Topology topology = load_gpus(arguments);
  const auto gpus = arguments.has("--gpus") ? arguments.gpu_list("--gpus") : topology.gpu_indices();
  if (gpus.empty()) throw InputError("--gpus is empty; give a list such as 0,2,4-7");
  const RingSet rings = best_rings(topology, gpus);
  print(arguments.has("--json") ? to_json(rings, count_of(gpus)).dump()
                                : format_rings(topology, gpus, rings));
  return 0;
}

}  // namespace

Command explore_command() {
  return {"explore", "Find the best rings through a set of GPUs",
          "gputopo explore -t dgx1-v100 --gpus 0-5",
          with_source_flags({{"--gpus", "LIST", "The GPUs of the job (default: all)"}}), explore};
}

}  // namespace gputopo::app
