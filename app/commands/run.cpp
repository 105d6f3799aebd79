#include <fmt/format.h>

#include "choosing.hpp"
#include "commands/commands.hpp"
#include "console.hpp"
#include "gputopo/error.hpp"
#include "measured_flag.hpp"
#include "source.hpp"

namespace gputopo::app {
namespace {

// -n wins, since ranks may share a GPU on purpose.
void warn_if_command_wants_more(const std::vector<std::string>& command, int count) {
  try {
    if (const int asked = gpus_asked_by(command).value_or(0); asked > count) {
      warn(fmt::format("the command asks for {} GPUs, but -n gives it {}", asked, count));
    }
  } catch (const InputError&) {
    return;  // -n is the way past flags that give no usable count
  }
}

int run(const Arguments& arguments) {
  const auto& command = arguments.operands;
  if (command.empty() && !arguments.has("--dry-run")) {
    throw InputError("no command to run; give one, as in 'gputopo run -n 4 -- python train.py'");
  }
  SelectRequest request = select_request(arguments);
  check_keeps_mask(command);
  if (request.count == 0) request.count = gpus_asked_by(command).value_or(0);
  if (request.count == 0) {
    if (!request.require.empty() || !request.exclude.empty()) {
      throw InputError("--require and --exclude need a GPU count; add -n");
    }
    if (source_of(arguments)) load_source(arguments);  // a bad source is still an error
    if (arguments.has("--measured")) load_measurement(arguments.text("--measured"));
    warn("no GPU count in -n or in the command, so it runs unchanged");
    return launch(arguments, {});
  }
  const Topology topology = load_measured_for_launch(arguments, request.objective);
  const JobChoice choice = choose(topology, request, true);
  const auto mask = mask_for(topology, choice.selection.groups.front().gpus, mask_style(arguments));
  explain(topology, choice, arguments);
  warn_if_command_wants_more(command, request.count);
  return launch(arguments, mask);
}

}  // namespace

Command run_command() {
  return {"run",
          "Run a command on the GPUs that talk fastest",
          "gputopo run -- torchrun --nproc-per-node 4 train.py",
          with_source_flags(with_launch_flags(with_choice_flags(
              {{"-n,--count", "K", "How many GPUs (default: what the command's flags ask for)"}}))),
          run,
          Operands::program};
}

}  // namespace gputopo::app
