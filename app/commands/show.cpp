#include "base/message.hpp"
#include "commands/commands.hpp"
#include "console.hpp"
#include "network_flags.hpp"
#include "render/network.hpp"
#include "render/results.hpp"
#include "source.hpp"

namespace gputopo::app {
namespace {

// GPUTOPO_NETWORK may be set for a whole site, and must not keep anyone from seeing a machine.
std::optional<Network> network_to_show(const Arguments& arguments) {
  const ops::NetworkSource source = network_of(arguments);
  if (!source.is_named() || (arguments.has("--topology") && source.name.empty()))
    return std::nullopt;
  try {
    return ops::open_network(source);
  } catch (const Error& error) {
    if (!source.name.empty()) throw;
    warn(say("GPUTOPO_NETWORK: {}", error.message()));
    return std::nullopt;
  }
}

int show(const Arguments& arguments) {
  const std::optional<Network> network = network_to_show(arguments);
  std::optional<ops::Shown> shown;
  if (arguments.has("--topology") || !arguments.has("--network")) {
    shown = ops::show({source_of(arguments)});
    warn_all(shown->warnings);
  }
  if (arguments.has("--json")) {
    Json json = shown ? to_json(*shown) : result_object();
    print_json(network ? json.add("network", to_json(*network)) : json);
    return 0;
  }
  if (shown) print(to_text(*shown, as_flag, arguments.has("--all")) + (network ? "\n" : ""));
  if (network) print(to_text(*network, as_flag));
  return 0;
}

}  // namespace

Command show_command() {
  return {"show", "Show the device tree, each pair's path and the GPUs' ids, or a network's tiers",
          "gputopo show -t dgx1-v100",
          with_source_flags(with_network_flags(
              {{"--all", "", "Print the matrix of pairs even if they are all alike"}})),
          show};
}

}  // namespace gputopo::app
