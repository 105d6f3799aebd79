#include <fmt/format.h>

#include "base/collections.hpp"
#include "base/text.hpp"
#include "gputopo/job_placement.hpp"
#include "gputopo/placement.hpp"
#include "plan/cluster/peer_access.hpp"

namespace gputopo {
namespace {

std::string bus_id_text(const Topology& topology, const Gpu& gpu) {
  const auto& address = topology.part(gpu.part).bus_id;
  return address ? address->str() : "";
}

std::string id_on_node(const Topology& topology, const Gpu& gpu) {
  std::string id = gpu.uuid + "@" + bus_id_text(topology, gpu);
  const bool tells_apart = gpu.slice == Slice::whole ? id != "@" : gpu.uuid.starts_with("MIG-");
  if (tells_apart) return id;
  return id + (gpu.device_node.empty() ? std::to_string(gpu.index) : gpu.device_node);
}

SeenGpu describe_gpu(const Topology& topology, const Gpu& gpu) {
  SeenGpu seen{id_on_node(topology, gpu),
               gpu.index,
               gpu.uuid,
               bus_id_text(topology, gpu),
               topology.cpus_near(gpu.part),
               topology.part(topology.root_of(gpu.part)).cpus};
  for (const Gpu& other : topology.gpus()) {
    const bool sliced = gpu.slice == Slice::mig || other.slice == Slice::mig;
    if (&other != &gpu && (sliced || peer_access_seen_off(topology, gpu, other))) {
      seen.no_access_to.push_back(id_on_node(topology, other));
    }
  }
  return seen;
}

std::optional<GpuUuid> uuid_in_topology(const Gpu& gpu) { return GpuUuid::parse(gpu.uuid); }

// By UUID. Where the topology has none, the masks tell, if they give as many GPUs as the runtime.
const Gpu* find_runtime_gpu(const Topology& topology, const RankProbe& probe,
                            const Visibility& masked, std::size_t ordinal) {
  std::vector<const Gpu*> matches;
  for (const Gpu& gpu : topology.gpus()) {
    if (uuid_in_topology(gpu) == probe.runtime_gpus[ordinal]) matches.push_back(&gpu);
  }
  if (matches.size() == 1) return matches.front();
  if (masked.ambiguous || masked.gpus.size() != probe.runtime_gpus.size()) return nullptr;
  const Gpu* gpu = &topology.gpu(masked.gpus[ordinal]);
  return has(matches, gpu) || !uuid_in_topology(*gpu) ? gpu : nullptr;
}

void add_seen_gpus(const Topology& topology, const RankProbe& probe, RankFacts& facts) {
  const Visibility masked = runtime_visibility(topology, probe.environment, probe.host);
  facts.masks = masked.masks;
  if (probe.runtime_gpus.empty()) {
    facts.notes = masked.notes;
    if (masked.ambiguous) return;
    facts.gpu_source = "masks";
    for (const int index : masked.gpus) {
      facts.gpus.push_back(describe_gpu(topology, topology.gpu(index)));
    }
    if (!masked.gpus.empty()) {
      facts.notes.emplace_back("CUDA and HIP show no GPU, so masks and the topology tell the GPUs");
    }
    return;
  }
  facts.gpu_source = "runtime";
  for (std::size_t ordinal = 0; ordinal < probe.runtime_gpus.size(); ++ordinal) {
    const Gpu* gpu = find_runtime_gpu(topology, probe, masked, ordinal);
    const std::string uuid = probe.runtime_gpus[ordinal].str();
    facts.gpus.push_back(gpu ? describe_gpu(topology, *gpu) : SeenGpu{uuid});
    if (facts.gpus.back().uuid.empty()) facts.gpus.back().uuid = uuid;
  }
}

void add_rank_nics(const Topology& topology, const Environment& environment, RankFacts& facts) {
  if (const auto named = named_nics(environment)) {
    facts.nics = named->nics;
    facts.nic_source = named->variable;
    return;
  }
  for (const SeenGpu& gpu : facts.gpus) {
    if (!gpu.index) continue;
    for (const int nic : nearest_nics(topology, topology.gpu(*gpu.index))) {
      if (!has(facts.nics, topology.nics()[nic].name)) {
        facts.nics.push_back(topology.nics()[nic].name);
      }
      facts.nic_source = "nearest";
    }
  }
}

}  // namespace

// The variables that a library obeys come before bind's, which only advises.
std::optional<NamedNics> named_nics(const Environment& environment) {
  for (const char* name : {"UCX_NET_DEVICES", "FI_CXI_DEVICE_NAME", "GPUTOPO_NICS"}) {
    const auto found = environment.find(name);
    if (found == environment.end()) continue;
    const std::string& value = found->second;
    if (value.empty() || value == "all" || value.starts_with('^')) continue;
    NamedNics named{.variable = name};
    for (const auto nic : split(value, ',')) named.nics.push_back(printable(nic));
    return named;
  }
  return std::nullopt;
}

RankFacts describe_rank(const Topology& topology, const RankProbe& probe) {
  RankFacts facts{.cpus = probe.cpus, .whole_cores = probe.cpus};
  for (const CpuSet& core : topology.hosts()[probe.host].cores) {
    if (!(core & probe.cpus).empty()) facts.whole_cores = facts.whole_cores | core;
  }
  for (const Gpu& gpu : topology.gpus()) {
    if (topology.part(gpu.part).host != probe.host) continue;
    facts.unmasked_gpus.push_back(id_on_node(topology, gpu));
  }
  add_seen_gpus(topology, probe, facts);
  add_rank_nics(topology, probe.environment, facts);
  facts.peer_access_known = probe.live && std::ranges::all_of(facts.gpus, [&](const SeenGpu& gpu) {
                              return gpu.index && topology.gpu(*gpu.index).vendor == Vendor::nvidia;
                            });
  return facts;
}

}  // namespace gputopo
