#include "network_flags.hpp"

#include "base/collections.hpp"
#include "base/message.hpp"
#include "source.hpp"

namespace gputopo::app {

std::vector<Flag> with_network_flags(std::vector<Flag> flags) {
  flags.insert(flags.end(), {{"--network", "FILE",
                              "The switches between nodes: ibnetdiscover, Slurm's or Kubernetes' "
                              "files, or slurm (default: GPUTOPO_NETWORK)"},
                             {"--names", "FILE", "For ibnetdiscover, the host of each GUID"}});
  return flags;
}

ops::NetworkSource network_of(const Arguments& arguments) {
  for (const std::string flag : {"--network", "--names"}) {
    if (arguments.text(flag, "-").empty()) throw InputError(flag + " is empty; give a file");
  }
  check_inputs(arguments, arguments.texts("--topology"));
  ops::NetworkSource source{arguments.text("--network"), {arguments.text("--names")}};
  if (arguments.has("--names") && !source.is_named())
    throw InputError("--names is only for --network; drop it");
  return source;
}

std::optional<ops::HostList> host_list(const Arguments& arguments, const std::string& flag) {
  if (!arguments.has(flag)) return std::nullopt;
  std::vector<std::string> hosts;
  for (const std::string& list : arguments.texts(flag))
    append(hosts, naming(flag, [&] { return ops::hosts_in(list); }));
  return hosts;
}

}  // namespace gputopo::app
