#include "diagnose/job/job_view.hpp"

#include <map>

#include "base/collections.hpp"
#include "base/hostlist.hpp"
#include "base/text.hpp"
#include "model/verbs.hpp"

namespace gputopo {

std::string LoggedPath::transport() const {
  if (carrier == Carrier::peer) return "P2P";
  if (carrier == Carrier::shared_memory) return "SHM";
  return (carrier == Carrier::collnet ? "COLLNET/" : "NET/") + network;
}

namespace diagnose {
namespace {

// `FastSocket` is one too.
bool is_tcp(const LoggedProcess& process, std::string_view network) {
  return network.ends_with("Socket") || (process.plugin_on_tcp && network != "IB");
}

void add_paths(JobHost& host) {
  bool stages_sends = false;
  for (const LoggedProcess* process : host.processes) {
    for (const LoggedPath& path : process->paths) {
      if (path.carrier == Carrier::peer) {
        host.uses_peer_access = true;
      } else if (path.carrier == Carrier::shared_memory) {
        host.uses_shared_memory = true;
      } else if (is_tcp(*process, path.network)) {
        host.uses_sockets = true;
      } else {
        host.uses_rdma = true;
        if (path.gdr) (*path.gdr ? host.uses_gdr : path.sends ? stages_sends : host.stages) = true;
      }
    }
  }
  // Before Ampere, NCCL stages what a GPU without NVLink sends, and receives directly.
  if (stages_sends && !host.uses_gdr) host.stages = true;
}

JobHost host_of(std::string name, Processes processes) {
  JobHost host{std::move(name), std::move(processes)};
  add_paths(host);
  for (const LoggedProcess* process : host.processes) {
    if (process->nics) append(host.nics, *process->nics);
    append(host.settings, process->settings);
  }
  host.nics = sorted_unique(std::move(host.nics));
  host.settings = sorted_unique(std::move(host.settings));
  return host;
}

}  // namespace

std::string JobHost::setting_against(FastPath path) const {
  for (const auto& [variable, value] : settings) {
    const auto* slow = std::ranges::find(slow_settings, variable, &SlowSetting::name);
    if (slow != slow_settings.end() && slow->path == path && turns_off(*slow, value)) {
      return variable + "=" + printable(value);
    }
  }
  return {};
}

JobView::JobView(JobFiles logs, const Topology* like_its_hosts)
    : files(std::move(logs)), node(like_its_hosts) {
  std::map<std::string, Processes> by_host;
  for (const JobLog* log : files) {
    nodes = std::max(nodes, log->nodes);
    garbled = garbled || log->garbled;
    for (const LoggedProcess& process : log->processes) {
      by_host[process.host].push_back(&process);
      ranks = std::max(ranks, process.world);
    }
  }
  for (auto& [name, processes] : by_host) hosts.push_back(host_of(name, std::move(processes)));
  std::ranges::stable_sort(hosts, natural_less, &JobHost::name);
  if (nodes < 2 || shows_paths()) return;
  // A job that stopped before it made its channels has still chosen its network.
  for (JobHost& host : hosts) {
    host.uses_sockets = std::ranges::any_of(
        host.processes, [](const LoggedProcess* each) { return is_tcp(*each, each->network); });
  }
}

JobHosts JobView::hosts_that(const std::function<bool(const JobHost&)>& test) const {
  JobHosts found;
  for (const JobHost& host : hosts) {
    if (test(host)) found.push_back(&host);
  }
  return found;
}

std::vector<std::string> names_of(const JobHosts& hosts) {
  std::vector<std::string> names;
  for (const JobHost* host : hosts) names.push_back(host->name);
  return names;
}

std::string some_hosts(const JobHosts& hosts) { return some_names(names_of(hosts)); }

std::vector<const Nic*> working_rdma_ports(const Topology& node) {
  std::vector<const Nic*> ports;
  for (const Nic& nic : node.nics()) {
    const bool rdma =
        speaks_verbs(nic) || nic.kind == NicKind::efa || nic.kind == NicKind::slingshot;
    if (rdma && nic.state != PortState::down && node.part(nic.part).host == 0)
      ports.push_back(&nic);
  }
  return ports;
}

}  // namespace diagnose
}  // namespace gputopo
