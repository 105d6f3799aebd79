#include "source.hpp"

#include <unistd.h>

#include <array>
#include <cstdlib>

#include "console.hpp"
#include "gputopo/discover.hpp"
#include "gputopo/error.hpp"
#include "gputopo/job.hpp"

namespace gputopo::app {

// -t is the way round a machine that cannot be read, so that must not stop the job.
Topology live_or_empty() {
  try {
    return discover_topology();
  } catch (const Error& error) {
    warn(std::string("the source is not checked against this machine: ") + error.what());
    return Topology(Machine{.hosts = {Host{}}});
  }
}

std::vector<Flag> with_source_flags(std::vector<Flag> flags) {
  flags.insert(
      flags.end(),
      {{"-t,--topology", "SOURCE",
        "A catalog machine, a file, or - (default: GPUTOPO_TOPOLOGY, else this machine)"},
       {"--gpu-model", "MODEL", "The GPUs' model, such as H100, where the source lacks it"},
       {"--nic-speed", "SPEED", "A port's speed, such as 400Gb/s, where the source lacks it"},
       {"--json", "", "Print one JSON object"}});
  return flags;
}

LoadOptions load_options(const Arguments& arguments) {
  LoadOptions options{arguments.text("--gpu-model")};
  if (arguments.has("--nic-speed"))
    options.nic_peak = parse_nic_speed(arguments.text("--nic-speed"));
  return options;
}

std::optional<std::string> source_of(const Arguments& arguments) {
  if (arguments.has("--topology")) {
    if (arguments.text("--topology").empty()) throw InputError("-t is empty; give a source");
    return arguments.text("--topology");
  }
  const char* variable = std::getenv("GPUTOPO_TOPOLOGY");
  return variable && *variable != '\0' ? std::optional<std::string>(variable) : std::nullopt;
}

Topology load_source(const Arguments& arguments) {
  const auto source = source_of(arguments);
  const LoadOptions options = load_options(arguments);
  return source ? load_topology(*source, options) : discover_topology(options);
}

Topology load_gpus(const Arguments& arguments) {
  Topology topology = load_source(arguments);
  if (!topology.gpus().empty()) return topology;
  if (source_of(arguments)) throw Unavailable(topology.name() + " has no GPU");
  throw Unavailable(
      "no usable GPU on this machine; 'gputopo show' says why, and -t names another machine");
}

Topology load_for_launch(const Arguments& arguments) {
  Topology topology = load_gpus(arguments);
  if (!source_of(arguments)) return topology;
  return match_to_live(topology, this_host(topology), live_or_empty());
}

int this_host(const Topology& topology) {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return local_host(topology, name.data());
}

}  // namespace gputopo::app
