#include <fmt/format.h>

#include <algorithm>

#include "choosing.hpp"
#include "commands/commands.hpp"
#include "console.hpp"
#include "gputopo/discover.hpp"
#include "gputopo/error.hpp"
#include "render/binding_text.hpp"
#include "source.hpp"
#include "util/text.hpp"

namespace gputopo::app {
namespace {

int position_of_word(std::string_view flag, std::string_view word,
                     const std::vector<std::string>& choices) {
  const auto found = std::ranges::find(choices, lower(trim(word)));
  if (found != choices.end()) return static_cast<int>(found - choices.begin());
  throw InputError(
      fmt::format("{} takes one of {}, not {}", flag, join(choices, ", "), in_quotes(word)));
}

CpuSet cpus_flag(const Arguments& arguments) {
  try {
    CpuSet cpus = CpuSet::parse(arguments.text("--cpus"));
    if (cpus.empty()) throw InputError("the list is empty; give one such as 0-15,64-79");
    return cpus;
  } catch (const InputError& error) {
    throw InputError(fmt::format("--cpus: {}", error.what()));
  }
}

BindRequest bind_request(const Arguments& arguments) {
  BindRequest request{
      .ranks = arguments.number("--ranks"),
      .gpus_per_rank = arguments.number("--gpus-per-rank").value_or(1),
      .surplus = Surplus(position_of_word("--surplus", arguments.text("--surplus", "refuse"),
                                          {"refuse", "none", "share"})),
      .mask_style = mask_style(arguments)};
  if (arguments.has("--cpus")) request.cpus = cpus_flag(arguments);
  if (arguments.has("--visible")) {
    request.visible =
        Visible(position_of_word("--visible", arguments.text("--visible"), {"own", "all"}));
  }
  for (const auto& list : arguments.texts("--pin-nics")) {
    for (const auto word : split(list, ',')) {
      request.pin_nics.push_back(
          NicUser(position_of_word("--pin-nics", word, {"ucx", "libfabric", "nccl"})));
    }
  }
  return request;
}

std::optional<LocalRank> local_rank(const Arguments& arguments, const Surroundings& around) {
  const auto given = arguments.number("--local-rank", 0);
  return given ? LocalRank{.rank = *given} : find_local_rank(around);
}

// With HWLOC_FSROOT, discovery reads a copy of some other machine's files.
bool discovery_is_local(const Surroundings& around) {
  return !around.self.environment.contains("HWLOC_FSROOT");
}

Topology load_for_ranks(const Arguments& arguments, const BindRequest& request) {
  return request.surplus == Surplus::none ? load_source(arguments) : load_gpus(arguments);
}

int print_node_plan(const Arguments& arguments, BindRequest request, const Surroundings& around) {
  const bool for_srun =
      position_of_word("--format", arguments.text("--format", "table"), {"table", "srun"}) == 1;
  if (arguments.has("--format") && arguments.has("--json")) {
    throw InputError("--format and --json each choose the output; drop one");
  }
  // A shell that srun started is a step of one task, but its user asks about a job to come.
  auto local = local_rank(arguments, around);
  if (local && (local->size == 1 || (request.ranks && request.ranks != local->size))) local.reset();
  const Topology topology = load_for_ranks(arguments, request);
  request.host = this_host(topology);
  request.cpus_are_local = !source_of(arguments) && discovery_is_local(around);
  request.masks_optional = true;
  const NodeBinding node = plan_binding(topology, request, around, local);
  if (arguments.has("--json")) {
    print(binding_json(topology, node).dump());
    return 0;
  }
  print(for_srun ? binding_srun_flag(node) : binding_table(topology, node));
  for (const auto& note : node.notes) tell("note: " + note);
  return 0;
}

// Checks a source against the real GPUs, and tells whether its CPUs are the ones here.
bool describes_local_cpus(const Arguments& arguments, const Topology& topology,
                          const Surroundings& around) {
  const int host = this_host(topology);
  bool is_live = true;
  if (source_of(arguments)) {
    const Topology live = live_or_empty();
    match_to_live(topology, host, live);
    is_live = !live.gpus().empty();
  }
  const CpuSet described = cpus_of_host(topology, host);
  return (is_live && discovery_is_local(around)) || described == around.online_cpus;
}

int start_rank(const Arguments& arguments, BindRequest request, const Surroundings& around) {
  if (arguments.has("--format")) throw InputError("--format is for the plan; drop the command");
  auto local = local_rank(arguments, around);
  if (!local && request.ranks == 1) local.emplace();
  if (!local && request.ranks) {
    throw InputError(
        "no launcher gave this process a local rank; start it with srun, mpirun or torchrun, or "
        "add --local-rank");
  }
  // Taking it for rank 0 would put every rank of an unknown launcher on one GPU.
  if (!local) {
    if (source_of(arguments)) load_source(arguments);  // a bad source is still an error
    warn(
        "no launcher gave this process a local rank, so the command runs unchanged; for a single "
        "process add --ranks 1");
    return launch(arguments, {});
  }
  const Topology topology = load_for_ranks(arguments, request);
  request.host = this_host(topology);
  request.cpus_are_local = describes_local_cpus(arguments, topology, around);
  const NodeBinding node = plan_binding(topology, request, around, local);
  const RankBinding& own = node.ranks[node.ranks.size() == 1 ? 0 : local->rank];
  if (local->rank == 0) warn_all(node.notes);
  if (!arguments.has("--dry-run")) {
    warn_all(apply_binding(own.placement, job_cpus(around, local).cpus));
  } else if (arguments.has("--json")) {
    Json result = binding_json(topology, {{own}, node.notes});
    result.add("env", Json::Object(own.environment.begin(), own.environment.end()));
    print(result.add("command", arguments.operands).dump());
    return 0;
  } else if (!own.placement.cpus.empty()) {
    tell(fmt::format("rank {} would run on CPUs {}", local->rank, own.placement.cpus.str()));
  }
  return launch(arguments, own.environment);
}

int bind_or_print(const Arguments& arguments) {
  const BindRequest request = bind_request(arguments);
  const auto around = Surroundings::of_this_process();
  return arguments.operands.empty() ? print_node_plan(arguments, request, around)
                                    : start_rank(arguments, request, around);
}

}  // namespace

Command bind_command() {
  return {
      "bind",
      "Give each rank its own GPU, with the nearest cores and NIC",
      "srun gputopo bind -- ./app",
      with_source_flags(with_launch_flags(
          {{"--ranks", "N", "Ranks on the node (default: the launcher's count, else one a GPU)"},
           {"--local-rank", "R", "This process's rank on the node (default: the launcher's)"},
           {"--cpus", "LIST", "Use only these CPUs, such as 1-7,9-15"},
           {"--gpus-per-rank", "K", "Give each rank K well-connected GPUs (default: 1)"},
           offering({"--surplus", "WHAT",
                     "For ranks beyond the GPUs: refuse (the default), none or share"},
                    {"refuse", "none", "share"}),
           offering(
               {"--visible", "WHICH", "own (the default), or all (the default under torchrun)"},
               {"own", "all"}),
           offering({"--pin-nics", "LIST", "Pin any of ucx, libfabric and nccl to the planned NICs",
                     true},
                    {"ucx", "libfabric", "nccl"}),
           offering({"--format", "NAME", "With no command, print the plan as a table or for srun"},
                    {"table", "srun"})})),
      bind_or_print,
      Operands::program};
}

}  // namespace gputopo::app
