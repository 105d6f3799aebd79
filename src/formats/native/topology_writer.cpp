// Writes the description as it was given, so that gaps stay gaps and are filled again on loading.

#include <fmt/format.h>

#include <set>

#include "base/collections.hpp"
#include "base/json.hpp"
#include "formats/native/topology_json.hpp"

namespace gputopo {
namespace {

// An object less the members that say nothing: null, false, and whatever is empty.
Json sparse_object(Json::Object members) {
  std::erase_if(members, [](const Json::Member& member) {
    const auto empty = [](const auto* value) { return value && value->empty(); };
    const Json& value = member.second;
    return value.is_null() || (value.get<bool>() && !*value.get<bool>()) ||
           empty(value.get<std::string>()) || empty(value.get<Json::Array>()) ||
           empty(value.get<Json::Object>());
  });
  return members;
}

// A list in braces is copied, which is too dear for the links of a large machine.
Json with_list(Json object, std::string key, Json::Array list) {
  if (!list.empty()) object.add(std::move(key), std::move(list));
  return object;
}

template <typename Value>
Json unless_default(const Value& value, const Value& fallback) {
  if (value == fallback) return {};
  if constexpr (std::is_enum_v<Value>) {
    return name_of(value);
  } else {
    return value;
  }
}

Json rate_json(const std::optional<Rate>& rate) {
  if (!rate) return {};
  if (rate->origin == Origin::nominal) return rate->gbps;
  return Json::object({{"gbps", rate->gbps}, {"origin", name_of(rate->origin)}});
}

Json memory_json(const std::optional<GpuMemory>& memory) {
  if (!memory) return {};
  return Json::object(
      {{"total", memory->total}, {"used", memory->used}, {"reserved", memory->reserved}});
}

Json cpu_sets_json(const std::vector<CpuSet>& sets) {
  Json list = Json::array();
  for (const CpuSet& cpus : sets) {
    if (!cpus.empty()) list.push(cpus.str());
  }
  return list;
}

class JsonWriter {
 public:
  explicit JsonWriter(const Machine& machine)
      : machine_(machine), ids_(machine.parts.size()), hosts_(machine.hosts.size()) {}

  Json write() {
    for (PartId id = 0; id < count_of(machine_.parts); ++id) add_inner_part(id);
    std::vector<Gpu> gpus = machine_.gpus;
    std::ranges::sort(gpus, {}, &Gpu::index);
    for (const Gpu& gpu : gpus) add_gpu(gpu);
    for (const Nic& nic : machine_.nics) add_nic(nic);
    for (const Wiring& wiring : machine_.wiring) {
      hosts_[host_of(wiring.a).value_or(host_of(wiring.b).value_or(0))].wiring.push_back(wiring);
    }
    Json::Array hosts, observations;
    for (int host = 0; host < count_of(hosts_); ++host) hosts.push_back(host_json(host));
    for (const Observation& seen : machine_.observations) {
      observations.push_back(observation_json(seen));
    }
    Json root = sparse_object({{"format", topology_format},
                               {"version", topology_version},
                               {"name", machine_.name},
                               {"description", machine_.description},
                               {"measured", machine_.measured},
                               {"notes", machine_.notes},
                               {"fabric_switches", fabrics_}});
    return with_list(with_list(std::move(root), "hosts", std::move(hosts)), "observations",
                     std::move(observations));
  }

 private:
  struct HostLists {
    Json::Array numa, switches, gpus, nics;
    std::vector<Wiring> wiring;
    std::set<int> numa_numbers;
  };

  std::optional<int> host_of(std::optional<PartId> id) const {
    if (!id || machine_.parts[*id].kind == PartKind::fabric_switch) return std::nullopt;
    return machine_.parts[*id].host;
  }

  void add_inner_part(PartId id) {
    const Part& part = machine_.parts[id];
    HostLists& host = hosts_[part.host];
    if (part.kind == PartKind::fabric_switch) {
      ids_[id] = fmt::format("fabric{}", fabrics_.size());
      fabrics_.push_back(ids_[id]);
    } else if (part.kind == PartKind::pcie_switch) {
      ids_[id] = fmt::format("sw{}", host.switches.size());
      host.switches.push_back(device_json({{"id", ids_[id]}}, part));
    } else if (part.kind == PartKind::numa) {
      const bool numbered = part.numa && host.numa_numbers.insert(*part.numa).second;
      ids_[id] =
          numbered ? fmt::format("numa{}", *part.numa) : fmt::format("node{}", host.numa.size());
      host.numa.push_back(sparse_object({{"id", numbered ? Json() : ids_[id]},
                                         {"numa", part.numa},
                                         {"package", part.package},
                                         {"cpus", part.cpus.str()}}));
    }
  }

  Json device_json(Json::Object members, const Part& part) const {
    members.emplace_back("parent", ids_[*part.parent]);
    if (part.bus_id) members.emplace_back("bus_id", part.bus_id->str());
    if (const PciId& id = part.pci_id; id != PciId{}) {
      members.emplace_back(
          "pci_id", fmt::format("{:06x}:{:04x}:{:04x}", id.class_code, id.vendor, id.device));
    }
    for (const auto& [key, mode] :
         {std::pair("pcie", part.pcie), std::pair("pcie_trained", part.trained)}) {
      if (mode) members.emplace_back(key, fmt::format("gen{} x{}", mode->generation, mode->lanes));
    }
    if (part.pcie && part.uplink && part.uplink->gbps == part.pcie->peak()) {
      members.emplace_back("pcie_origin", name_of(part.uplink->origin));
    } else {
      members.emplace_back("uplink", rate_json(part.uplink));
    }
    members.emplace_back("cpus", part.cpus.str());
    if (part.kind == PartKind::gpu) members.emplace_back("internal", rate_json(part.internal));
    return sparse_object(std::move(members));
  }

  // The first entry on a device describes it and gives it its id; later ones share it.
  Json entry_on_device(Json::Object members, PartId part, Json id) {
    if (!ids_[part].is_null()) {
      members.emplace_back("shares", ids_[part]);
      return sparse_object(std::move(members));
    }
    if (id.get<std::string>()) members.emplace_back("id", id);
    ids_[part] = std::move(id);
    return device_json(std::move(members), machine_.parts[part]);
  }

  void add_gpu(const Gpu& gpu) {
    hosts_[machine_.parts[gpu.part].host].gpus.push_back(entry_on_device(
        {{"index", gpu.index},
         {"host_index", unless_default(gpu.host_index.value_or(gpu.index), gpu.index)},
         {"physical", gpu.physical},
         {"vendor", unless_default(gpu.vendor, Vendor::unknown)},
         {"model", gpu.model},
         {"arch", gpu.arch},
         {"uuid", gpu.uuid},
         {"firmware", gpu.firmware},
         {"slice", unless_default(gpu.slice, Slice::whole)},
         {"device_node", gpu.device_node},
         {"mig_path", gpu.mig_path},
         {"fabric_unknown", gpu.fabric_unknown},
         {"busy", gpu.busy},
         {"memory", memory_json(gpu.memory)},
         {"compute_mode", unless_default(gpu.compute_mode, ComputeMode::shared)}},
        gpu.part, gpu.index));
  }

  void add_nic(const Nic& nic) {
    Json::Array& nics = hosts_[machine_.parts[nic.part].host].nics;
    nics.push_back(entry_on_device({{"name", nic.name.empty() ? "NIC" : nic.name},
                                    {"kind", name_of(nic.kind)},
                                    {"state", unless_default(nic.state, PortState::unknown)},
                                    {"peak", rate_json(nic.peak)},
                                    {"port", unless_default(nic.port, 1)},
                                    {"nccl_index", nic.nccl_index},
                                    {"firmware", nic.firmware},
                                    {"unplaced", nic.unplaced},
                                    {"no_gpu_direct", nic.no_gpu_direct}},
                                   nic.part, fmt::format("card{}", nics.size())));
  }

  // Only neighbours share an entry, since the order of links breaks ties between routes.
  Json::Array links_json(const std::vector<Wiring>& wiring) const {
    const auto traits = [](const Wiring& link) {
      return std::tie(link.kind, link.count, link.rate, link.count_assumed);
    };
    Json::Array entries;
    for (auto next = wiring.begin(); next != wiring.end();) {
      const Wiring& first = *next;
      Json::Array pairs;
      for (; next != wiring.end() && traits(*next) == traits(first); ++next) {
        pairs.emplace_back(Json::Array{ids_[next->a], ids_[next->b]});
      }
      Json entry = sparse_object({{"kind", name_of(first.kind)},
                                  {"count", first.count},
                                  {"count_assumed", first.count_assumed},
                                  {"rate", rate_json(first.rate)}});
      entries.push_back(with_list(std::move(entry), "pairs", std::move(pairs)));
    }
    return entries;
  }

  Json host_json(int position) const {
    const Host& host = machine_.hosts[position];
    const HostLists& lists = hosts_[position];
    const Processor& cpu = host.processor;
    Json object =
        sparse_object({{"name", host.name},
                       {"processor", sparse_object({{"arch", cpu.arch},
                                                    {"vendor", cpu.vendor},
                                                    {"family", unless_default(cpu.family, 0)},
                                                    {"model", unless_default(cpu.model, 0)}})},
                       {"cores", cpu_sets_json(host.cores)},
                       {"l3_caches", cpu_sets_json(host.l3_caches)},
                       {"allowed_cpus", host.allowed_cpus.str()},
                       {"ordinals_uncertain", host.ordinals_uncertain},
                       {"driver_version", host.driver_version},
                       {"numa", lists.numa},
                       {"switches", lists.switches},
                       {"gpus", lists.gpus},
                       {"nics", lists.nics}});
    return with_list(std::move(object), "links", links_json(lists.wiring));
  }

  Json observation_json(const Observation& seen) const {
    const int host = host_of(seen.part).value_or(0);
    return sparse_object({{"sign", name_of(seen.sign)},
                          {"host", unless_default(host, 0)},
                          {"part", seen.part ? ids_[*seen.part] : Json()},
                          {"other_host", unless_default(host_of(seen.other).value_or(host), host)},
                          {"other", seen.other ? ids_[*seen.other] : Json()},
                          {"count", unless_default<std::int64_t>(seen.count, 0)},
                          {"detail", seen.detail},
                          {"bus_id", seen.bus_id ? Json(seen.bus_id->str()) : Json()},
                          {"number", seen.number},
                          {"cpus", seen.tied_cpus.str()}});
  }

  const Machine& machine_;
  Json::Array ids_;  // by part: a GPU's index, or text
  Json::Array fabrics_;
  std::vector<HostLists> hosts_;
};

}  // namespace

Exported write_topology_json(const Topology& topology, const ExportOptions& options) {
  return {JsonWriter(topology.description()).write().dump(options.spelling)};
}

}  // namespace gputopo
