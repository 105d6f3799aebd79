// Traffic that took a slow path, and the settings that sent it there.

#include <fmt/format.h>

#include <map>

#include "base/collections.hpp"
#include "base/hostlist.hpp"
#include "base/message.hpp"
#include "base/text.hpp"
#include "diagnose/job/job_view.hpp"
#include "formats/nccl_log/line.hpp"

namespace gputopo::diagnose {
namespace {

bool any_process(const JobHost& host, const std::function<bool(const LoggedProcess&)>& test) {
  return std::ranges::any_of(host.processes, [&](const auto* process) { return test(*process); });
}

// A channel names a GPU by the driver's index since NCCL 2.18, and before that by its bus id.
std::optional<PciAddress> address_of_label(const JobHost& host, const std::string& label) {
  constexpr std::size_t shortest_bus_id = 4;
  if (label.size() >= shortest_bus_id) {
    const auto id = parse_unsigned(label, 16);
    return id ? std::optional(address_of_nccl_id(*id)) : std::nullopt;
  }
  std::vector<PciAddress> found;
  for (const LoggedProcess* process : host.processes) {
    for (const LoggedGpu& gpu : process->gpus) {
      if (gpu.index == parse_int(label)) add_once(found, gpu.bus_id);
    }
  }
  return found.size() == 1 ? std::optional(found.front()) : std::nullopt;
}

// The GPUs of the topology's first host that a label may stand for.
std::vector<const Gpu*> gpus_for_label(const Topology& node, const JobHost& host,
                                       const std::string& label) {
  const auto address = address_of_label(host, label);
  std::vector<const Gpu*> all;
  for (const Gpu& gpu : node.gpus()) {
    const Part& part = node.part(gpu.part);
    if (part.host != 0) continue;
    if (address && part.bus_id == address) return {&gpu};
    all.push_back(&gpu);
  }
  return all;
}

bool any_path(const JobHost& host, const std::function<bool(const LoggedPath&)>& test) {
  return any_process(host, [&](const auto& each) { return std::ranges::any_of(each.paths, test); });
}

// Beyond PXB, NCCL leaves GPUDirect RDMA off by design.
bool has_nic_for_gdr(const Topology& node, const JobHost& host) {
  const std::vector<const Nic*> ports = working_rdma_ports(node);
  const auto has_near_port = [&](const Gpu* gpu) {
    return std::ranges::any_of(ports, [&](const Nic* nic) {
      return !nic->no_gpu_direct && node.host_route(gpu->part, nic->part).kind <= PathKind::pxb;
    });
  };
  return any_path(host, [&](const LoggedPath& path) {
    if (path.gdr != false) return false;
    const auto gpus = gpus_for_label(node, host, path.gpu);
    return !gpus.empty() && std::ranges::all_of(gpus, has_near_port);
  });
}

bool has_link_for_peers(const Topology& node, const JobHost& host) {
  return any_path(host, [&](const LoggedPath& path) {
    if (path.carrier != Carrier::shared_memory) return false;
    bool any_pair = false;
    const auto others = gpus_for_label(node, host, path.peer_gpu);
    for (const Gpu* from : gpus_for_label(node, host, path.gpu)) {
      for (const Gpu* to : others) {
        if (from->part == to->part) continue;
        if (!node.route(*from, *to).on_fabric()) return false;
        any_pair = true;
      }
    }
    return any_pair;
  });
}

// What shows that a host has the fast path, or empty.
std::string proof_of_rdma(const JobView& job, const JobHost& host, const JobHosts& fast) {
  if (!host.nics.empty()) return "NCCL found " + printable(some_names(host.nics));
  if (!fast.empty()) return "RDMA is in use on " + some_hosts(fast);
  const int ports = job.node ? count_of(working_rdma_ports(*job.node)) : 0;
  return ports > 0 ? "the topology has " + counted(ports, "RDMA port") : "";
}

std::string proof_of_gdr(const JobView& job, const JobHost& host, const JobHosts& fast) {
  const bool able =
      any_process(host, [](const auto& each) { return each.nics_reach_gpus == true; });
  const bool turned_off = !host.setting_against(FastPath::gdr).empty();
  if (able && turned_off) return "NCCL found that the NICs can do it";
  // A host that can do it at all may have been given a GPU far from its NICs.
  if (!fast.empty() && !able && !host.uses_gdr) return "it is in use on " + some_hosts(fast);
  const bool near = job.node && has_nic_for_gdr(*job.node, host);
  return near ? "the topology has a NIC on the GPU's PCIe switch" : "";
}

std::string proof_of_peer_access(const JobView& job, const JobHost& host,
                                 const JobHosts& /*fast*/) {
  if (job.node && has_link_for_peers(*job.node, host)) {
    return "the topology joins these GPUs by NVLink or xGMI";
  }
  // Without the setting, NCCL prefers shared memory between GPUs that are far apart.
  const bool allowed =
      any_process(host, [](const auto& each) { return each.has_peer_access == true; });
  const bool turned_off = !host.setting_against(FastPath::peer).empty();
  return allowed && turned_off ? "the driver allows peer access" : "";
}

struct SlowPath {
  std::string_view rule;
  FastPath instead_of;
  bool JobHost::*is_slow;
  bool JobHost::*is_fast;
  std::string (*proof)(const JobView& job, const JobHost& host, const JobHosts& fast);
  std::string_view finding, next_step, pass;
};

constexpr std::array<SlowPath, 3> slow_paths{{
    {"nccl-socket", FastPath::rdma, &JobHost::uses_sockets, &JobHost::uses_rdma, proof_of_rdma,
     "network traffic goes over TCP sockets",
     "if the hosts have RDMA NICs, see that the job has /dev/infiniband, libibverbs and any "
     "network plugin, and that NCCL_IB_HCA names ports that are up",
     "no traffic goes over TCP sockets"},
    {"nccl-no-gdr", FastPath::gdr, &JobHost::stages, &JobHost::uses_gdr, proof_of_gdr,
     "network traffic is staged in host memory without GPUDirect RDMA",
     "load nvidia-peermem or use a driver with DMA-BUF, and see that each GPU has a NIC on its "
     "PCIe switch",
     "the NICs reach GPU memory directly"},
    {"nccl-shm", FastPath::peer, &JobHost::uses_shared_memory, &JobHost::uses_peer_access,
     proof_of_peer_access,
     "traffic between GPUs goes through shared memory in place of peer access",
     "that is normal between GPUs with no NVLink and no common PCIe switch; else run 'gputopo "
     "check' on the host, and let each rank see all GPUs of the job",
     "GPUs of one host reach each other directly"},
}};

std::string first_of(const JobHosts& hosts, const std::function<std::string(const JobHost&)>& of) {
  for (const JobHost* host : hosts) {
    if (std::string text = of(*host); !text.empty()) return text;
  }
  return {};
}

// What all hosts share is the fault of none.
Blame blame_unless_all(const JobHosts& slow, const JobHosts& others) {
  if (others.empty()) return {};
  return {.name = some_hosts(slow), .hosts = names_of(slow)};
}

void check_slow_path(const JobView& job, const SlowPath& path, Rule rule) {
  const JobHosts slow = job.hosts_that(path.is_slow);
  const JobHosts fast = job.hosts_that(
      [&](const JobHost& host) { return host.*path.is_fast && !(host.*path.is_slow); });
  if (slow.empty()) {
    if (!fast.empty()) rule.else_pass(std::string(path.pass));
    return;
  }
  const std::string proof = first_of(slow, [&](auto& host) { return path.proof(job, host, fast); });
  const std::string setting =
      first_of(slow, [&](auto& host) { return host.setting_against(path.instead_of); });
  std::string message = fmt::format("on {}, {}", some_hosts(slow), path.finding);
  if (!setting.empty()) message += ", because of " + setting;
  if (!proof.empty()) message += ", although " + proof;
  rule.add(proof.empty() ? Status::warn : Status::fail, blame_unless_all(slow, fast), message,
           setting.empty() ? std::string(path.next_step)
                           : "unset " + setting.substr(0, setting.find('=')));
}

// False where the log shows that the job did not need the path, or had it all the same.
bool may_have_lost(const JobView& job, const JobHost& host, FastPath path) {
  const bool shown = host.shows_paths();
  const bool alone_on_host = job.ranks > 0 && job.ranks == std::max(job.nodes, 1);
  switch (path) {
    case FastPath::peer: return !alone_on_host && !host.uses_peer_access;
    case FastPath::shared_memory:
      return !alone_on_host && !host.uses_peer_access && (!shown || host.uses_network());
    case FastPath::rdma: return shown ? host.uses_sockets : job.nodes != 1;
    case FastPath::gdr: return shown ? host.stages : job.nodes != 1;
    case FastPath::nvlink: return !alone_on_host && (!shown || host.uses_peer_access);
    case FastPath::between_hosts: return shown ? host.uses_rdma : job.nodes != 1;
  }
  return true;
}

Status status_of_setting(FastPath lost, const Findings& findings) {
  const auto* path = std::ranges::find(slow_paths, lost, &SlowPath::instead_of);
  if (path == slow_paths.end()) return Status::warn;
  const auto found = std::ranges::find(findings.all(), path->rule, &Finding::rule);
  return found == findings.all().end() ? Status::warn : std::max(found->status, Status::warn);
}

}  // namespace

void check_transports(const JobView& job, Findings& findings) {
  for (const SlowPath& path : slow_paths) check_slow_path(job, path, findings.rule(path.rule));
}

void check_job_settings(const JobView& job, Findings& findings) {
  for (const SlowSetting& slow : slow_settings) {
    std::string value;
    const auto sets_it = [&](const JobHost& host) {
      return std::ranges::any_of(host.settings, [&](const LoggedSetting& each) {
        if (each.name != slow.name || !turns_off(slow, each.value)) return false;
        value = each.value;
        return true;
      });
    };
    const JobHosts hit = job.hosts_that(
        [&](const JobHost& host) { return sets_it(host) && may_have_lost(job, host, slow.path); });
    if (hit.empty()) continue;
    Blame blamed = blame_unless_all(
        hit, job.hosts_that([&](auto& host) { return host.shows_paths() && !sets_it(host); }));
    blamed.key = slow.name;
    findings.rule("nccl-setting")
        .add(status_of_setting(slow.path, findings), std::move(blamed),
             say("{}={} on {} {}", slow.name, printable(value), some_hosts(hit), slow.effect),
             "remove it from the job's environment or nccl.conf, unless it works around a known "
             "fault");
  }
}

}  // namespace gputopo::diagnose
