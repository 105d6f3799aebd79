#include "source.hpp"

#include <unistd.h>

#include <array>
#include <cstdlib>

#include "gputopo/error.hpp"
#include "gputopo/job.hpp"

namespace gputopo::app {

std::vector<Flag> with_source_flags(std::vector<Flag> flags) {
  flags.insert(
      flags.end(),
      {{"-t,--topology", "SOURCE", "A catalog machine, a file, or - (default: GPUTOPO_TOPOLOGY)"},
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
  if (!source) throw InputError("no machine given; name one with -t (see 'gputopo catalog')");
  return load_topology(*source, load_options(arguments));
}

int this_host(const Topology& topology) {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return local_host(topology, name.data());
}

}  // namespace gputopo::app
