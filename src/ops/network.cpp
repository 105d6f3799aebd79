#include "gputopo/ops/network.hpp"

#include <filesystem>
#include <unordered_set>

#include "base/collections.hpp"
#include "base/hostlist.hpp"
#include "base/message.hpp"
#include "base/text.hpp"
#include "discover/scontrol.hpp"
#include "formats/text/source_file.hpp"
#include "launch/launchers.hpp"
#include "ops/job_network.hpp"

namespace gputopo::ops {
namespace {

// A line of an MPI hostfile may go on with `slots=8` or `:8`.
std::vector<std::string> hosts_in_file(const std::string& path) {
  const SourceFile file(path);
  std::vector<std::string> hosts;
  Allowance names = hostlist_allowance();
  int number = 0;
  for (const std::string_view line : split(file.text(), '\n')) {
    naming(say("{}: line {}", file.name(), ++number), [&] {
      for (const std::string& word : expand_hostlist(line.substr(0, line.find('#')), names)) {
        if (!contains(word, "=")) hosts.push_back(word.substr(0, word.find(':')));
      }
    });
  }
  return hosts;
}

// No host's name has a slash, or ends as such files do.
bool is_path(const std::string& text) {
  std::error_code error;
  const auto type = std::filesystem::status(text, error).type();
  return text == "-" || contains(text, "/") || text.ends_with(".txt") ||
         type == std::filesystem::file_type::regular;
}

Network network_without_switches(const std::vector<std::string>& hosts) {
  Cabling bare;
  for (const std::string& host : hosts) bare.hosts.push_back({host});
  return Network(std::move(bare));
}

}  // namespace

std::string default_network() {
  return std::string(variable_text(current_environment(), "GPUTOPO_NETWORK"));
}

Network open_network(const NetworkSource& source) {
  if (source.network) return *source.network;
  const std::string& name = source.name_or_fallback();
  if (name.empty())
    throw InputError(say("no network is named; give {} or set GPUTOPO_NETWORK", Option::network));
  if (name != "slurm") return load_network(name, source.options);
  const std::string text = scontrol_topology();
  if (!contains(text, "Name="))
    throw Unavailable(
        say("Slurm has no tree or blocks of switches here; give {} a file", Option::network));
  return parse_network(text, "scontrol show topology", source.options);
}

Exported export_network(const NetworkExportRequest& request) {
  return gputopo::export_network(open_network(request.network), request.format);
}

std::vector<std::string> hosts_in(const HostList& list) {
  const auto* text = std::get_if<std::string>(&list);
  const std::vector<std::string> all = !text            ? std::get<1>(list)
                                       : is_path(*text) ? hosts_in_file(*text)
                                                        : expand_hostlist(*text);
  std::unordered_set<std::string_view> seen;
  std::vector<std::string> hosts;
  for (const std::string& host : all) {
    if (seen.insert(host).second) hosts.push_back(host);
  }
  check_limit(count_of(hosts), limits::network_hosts, "hosts in one list");
  return hosts;
}

std::optional<std::string> hosts_of_slurm_job(const Environment& environment) {
  for (const char* name : {"SLURM_JOB_NODELIST", "SLURM_NODELIST"}) {
    const auto found = environment.find(name);
    if (found != environment.end() && !found->second.empty()) return found->second;
  }
  return std::nullopt;
}

std::optional<std::vector<std::string>> hosts_to_choose_from(const std::optional<HostList>& among,
                                                             const Environment& environment) {
  std::optional<std::vector<std::string>> hosts;
  if (among) {
    hosts = naming(Option::among, [&] { return hosts_in(*among); });
  } else if (const auto job = hosts_of_slurm_job(environment)) {
    hosts = naming("SLURM_JOB_NODELIST", [&] { return hosts_in(expand_hostlist(*job)); });
  }
  if (hosts && hosts->empty()) throw Unavailable(say("{} names no host", Option::among));
  return hosts;
}

// A job must start even where Slurm knows no switches.
std::optional<Network> network_if_any(const NetworkSource& source, const Environment& environment,
                                      Messages& warnings) {
  if (!source.is_named() && !hosts_of_slurm_job(environment)) return std::nullopt;
  try {
    Network network = open_network(source.is_named() ? source : NetworkSource{.name = "slurm"});
    append(warnings, network.cabling().notes);
    return network;
  } catch (const Unavailable& error) {
    if (source.is_named()) throw;
    warnings.push_back(error.message());
    return std::nullopt;
  }
}

HostChoice choose_nodes(const NodesRequest& request) {
  HostRequest asked{.among = hosts_to_choose_from(request.among, request.environment),
                    .count = request.count,
                    .segment = request.segment};
  if (request.exclude)
    asked.exclude = naming(Option::exclude, [&] { return hosts_in(*request.exclude); });
  Messages warnings;
  const auto known = network_if_any(request.network, request.environment, warnings);
  const Network network = known ? *known
                          : asked.among && hosts_of_slurm_job(request.environment)
                              ? network_without_switches(*asked.among)
                              : open_network(request.network);
  HostChoice choice = choose_hosts(network, asked);
  choice.warnings.insert(choice.warnings.begin(), warnings.begin(), warnings.end());
  return choice;
}

}  // namespace gputopo::ops
