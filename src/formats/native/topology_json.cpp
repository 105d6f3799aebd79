// Reads our own format, that of the catalog and of users' machines. docs/formats.md describes it.

#include "formats/native/topology_json.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

#include "base/allowance.hpp"
#include "base/collections.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "formats/csv/bandwidths.hpp"
#include "formats/native/released_sentences.hpp"

namespace gputopo {
namespace {

std::vector<std::string_view> with_device_keys(std::vector<std::string_view> keys) {
  keys.insert(keys.end(), {"parent", "pcie", "pcie_origin", "pcie_trained", "uplink", "bus_id",
                           "pci_id", "cpus"});
  return keys;
}

std::optional<PciAddress> read_bus_id(const JsonField& field) {
  if (!field) return std::nullopt;
  const auto address = PciAddress::parse(field.text());
  if (!address) field.fail("must be like \"0000:1a:00.0\"");
  return address;
}

CpuSet read_cpus(const JsonField& field) {
  const std::string list = field.text_or_empty();
  try {
    return CpuSet::parse(list);
  } catch (const InputError& error) {
    field.fail(fmt::format("is wrong: {}", error.what()));
  }
}

int in_range(const JsonField& field, int lowest, int highest) {
  if (field.integer() < lowest || field.integer() > highest) {
    field.fail(fmt::format("must be from {} to {}", lowest, highest));
  }
  return field.integer();
}

double rate_with_unit(const JsonField& field) {
  const std::string_view text = field.text();
  const std::size_t unit_at = std::min(text.find_first_not_of("0123456789. "), text.size());
  const auto number = parse_double(text.substr(0, unit_at));
  const auto unit = unit_in_gbps(trim(text.substr(unit_at)));
  if (!number || !unit) field.fail("must be a number of GB/s, or text such as \"200 Gb/s\"");
  return *number * *unit;
}

std::optional<Rate> read_rate(const JsonField& field) {
  if (!field) return std::nullopt;
  Rate rate{0, Origin::nominal};
  if (field.is_object()) {
    field.allow_only({"gbps", "origin"});
    rate = {field["gbps"].number(), field["origin"].choice(Origin::assumed)};
  } else if (field.is_text()) {
    rate.gbps = rate_with_unit(field);
  } else {
    rate.gbps = field.number();
  }
  if (rate.gbps <= 0 || rate.gbps > 1e6)
    field.fail("must be above 0 and at most a million, in GB/s");
  return rate;
}

PcieMode read_pcie(const JsonField& field) {
  const std::string text = lower(field.text());
  const auto halves = split(text, 'x');
  const bool formed = text.starts_with("gen") && halves.size() == 2;
  const int generation = formed ? parse_int(halves[0].substr(3)).value_or(0) : 0;
  const int lanes = formed ? parse_int(halves[1]).value_or(0) : 0;
  if (generation < 1 || generation > 7 || lanes < 1 || lanes > 32) {
    field.fail("must be like \"gen4 x16\"");
  }
  return {generation, lanes};
}

PciId read_pci_id(const JsonField& field) {
  const auto pieces = split(field.text(), ':');
  std::vector<std::uint32_t> numbers;
  for (const auto piece : pieces) {
    const auto number = parse_unsigned(piece, 16);
    if (number && *number <= (numbers.empty() ? 0xffffffU : 0xffffU)) numbers.push_back(*number);
  }
  if (pieces.size() != 3 || numbers.size() != 3) {
    field.fail("must be class:vendor:device, like \"030200:10de:2330\"");
  }
  return {numbers[0], static_cast<std::uint16_t>(numbers[1]),
          static_cast<std::uint16_t>(numbers[2])};
}

std::vector<CpuSet> read_cpu_sets(const JsonField& field) {
  std::vector<CpuSet> sets;
  int total = 0;
  for (const auto& item : field.items()) {
    sets.push_back(read_cpus(item));
    total += sets.back().size();
    if (sets.back().empty() || total > limits::cpu_number + 1)
      item.fail("is empty or repeats CPUs");
  }
  return sets;
}

// The short form: each core's `threads` CPUs are `stride` apart.
std::vector<CpuSet> read_cores(const JsonField& field, const CpuSet& cpus) {
  if (!field.is_object()) return read_cpu_sets(field);
  field.allow_only({"threads", "stride"});
  const int threads = in_range(field["threads"], 1, 8);
  const int stride = threads > 1 ? in_range(field["stride"], 1, limits::cpu_number) : 1;
  std::vector<CpuSet> cores;
  for (const int cpu : cpus) {
    if (cpu / stride % threads != 0) continue;
    std::vector<int> siblings;
    for (int thread = 0; thread < threads; ++thread) siblings.push_back(cpu + thread * stride);
    cores.emplace_back(siblings);
    if (!cpus.includes(cores.back())) field.fail("gives CPUs that no NUMA node has");
  }
  return cores;
}

// The short form: each cache serves so many `cores` in a row.
std::vector<CpuSet> read_caches(const JsonField& field, const std::vector<CpuSet>& cores) {
  if (!field.is_object()) return read_cpu_sets(field);
  field.allow_only({"cores"});
  const int each = in_range(field["cores"], 1, limits::cpu_number);
  std::vector<std::vector<int>> served((cores.size() + each - 1) / each);
  for (int i = 0; i < count_of(cores); ++i) {
    served[i / each].insert(served[i / each].end(), cores[i].begin(), cores[i].end());
  }
  return std::vector<CpuSet>(served.begin(), served.end());
}

class JsonReader {
 public:
  explicit JsonReader(const JsonField& document) : document_(document) {}

  Machine read() {
    check_format_version(document_, topology_format, topology_version);
    document_.allow_only({"format", "version", "name", "description", "notes", "defaults",
                          "measured", "fabric_switches", "hosts", "observations"});
    document_["defaults"].allow_only({"model", "pcie", "pcie_origin", "nic_kind", "nic_peak"});
    for (const auto& [key, value] : document_["defaults"].members()) {
      if (value.is_text())
        check_limit(count_of(value.text()), limits::name_bytes, "bytes in one name");
    }
    machine_.name = document_["name"].text_or_empty();
    machine_.description = document_["description"].text_or_empty();
    machine_.measured = document_["measured"].flag();
    for (const auto& note : document_["notes"].items()) machine_.note(note.text());
    for (const auto& id : document_["fabric_switches"].items()) {
      fabrics_[id.text()] = machine_.add({PartKind::fabric_switch});
    }
    if (document_["hosts"].items().empty()) document_["hosts"].fail("needs at least one host");
    for (const auto& host : document_["hosts"].items()) read_copies(host);
    for (const auto& seen : document_["observations"].items()) read_observation(seen);
    return std::move(machine_);
  }

 private:
  struct HostNames {
    std::map<std::string, PartId> ids;
    std::map<int, PartId> gpus;
  };

  JsonField value(const JsonField& entry, std::string_view key, std::string_view fallback) const {
    return entry[key].or_else(document_["defaults"][fallback]);
  }

  CpuSet counted_cpus(const JsonField& field) {
    CpuSet cpus = read_cpus(field);
    cpus_.spend(cpus.size());
    return cpus;
  }

  void read_copies(const JsonField& host) {
    host.allow_only({"name", "copies", "processor", "cores", "l3_caches", "allowed_cpus",
                     "ordinals_uncertain", "driver_version", "numa", "switches", "gpus", "nics",
                     "links"});
    const int copies = host["copies"] ? in_range(host["copies"], 1, limits::gpus) : 1;
    values_.spend(copies * host.weight());
    check_limit(count_of(machine_.hosts) + copies, limits::parts, "hosts in one topology");
    int span = 0;
    for (const auto& gpu : host["gpus"].items()) {
      span = std::max(span, in_range(gpu["index"], 0, limits::ranks) + 1);
    }
    for (int copy = 0; copy < copies; ++copy) {
      const std::string name = host["name"].text_or_empty();
      machine_.hosts.push_back({copies > 1 ? fmt::format("{}{}", name, copy) : name});
      read_host(host, copy * span);
    }
  }

  void read_host(const JsonField& entry, int first_index) {
    names_.emplace_back();
    linked_.clear();
    std::vector<int> listed;
    const auto nodes = entry["numa"].items();
    check_limit(count_of(nodes), limits::numa_nodes_per_host, "NUMA nodes in one host");
    for (const auto& numa : nodes) {
      const CpuSet own = read_numa(numa);
      listed.insert(listed.end(), own.begin(), own.end());
    }
    const CpuSet cpus(std::move(listed));
    Host& host = machine_.hosts.back();
    const JsonField processor = entry["processor"];
    processor.allow_only({"arch", "vendor", "family", "model"});
    host.processor = {processor["arch"].text_or_empty(), processor["vendor"].text_or_empty(),
                      processor["family"].optional_integer().value_or(0),
                      processor["model"].optional_integer().value_or(0)};
    host.cores = read_cores(entry["cores"], cpus);
    host.l3_caches = read_caches(entry["l3_caches"], host.cores);
    for (const auto* sets : {&host.cores, &host.l3_caches}) {
      // Each set costs as much as several CPUs in a long one.
      for (const CpuSet& set : *sets) cpus_.spend(set.size() + 4);
    }
    host.allowed_cpus = counted_cpus(entry["allowed_cpus"]);
    host.ordinals_uncertain = entry["ordinals_uncertain"].flag();
    host.driver_version = entry["driver_version"].text_or_empty();
    for (const auto& bridge : entry["switches"].items()) {
      bridge.allow_only(with_device_keys({"id"}));
      name_part(bridge["id"], bridge["id"].text(), read_device(bridge, PartKind::pcie_switch));
    }
    for (const auto& gpu : entry["gpus"].items()) read_gpu(gpu, first_index);
    for (const auto& nic : entry["nics"].items()) read_nic(nic);
    for (const auto& links : entry["links"].items()) read_links(links);
  }

  void name_part(const JsonField& where, const std::string& id, PartId part) {
    if (fabrics_.contains(id) || !names_.back().ids.emplace(id, part).second) {
      where.fail(fmt::format("repeats the id {}", in_quotes(id)));
    }
  }

  // A number names a GPU of this host, and text names anything else.
  PartId find_part(const JsonField& field) const { return find_part(field, names_.back()); }

  PartId find_part(const JsonField& field, const HostNames& names) const {
    if (field && !field.is_text()) {
      const auto gpu = names.gpus.find(field.integer());
      if (gpu == names.gpus.end()) field.fail("is not an earlier GPU of this host");
      return gpu->second;
    }
    check_limit(count_of(field.text()), limits::name_bytes, "bytes in one name");
    if (const auto shared = fabrics_.find(field.text()); shared != fabrics_.end())
      return shared->second;
    const auto found = names.ids.find(field.text());
    if (found == names.ids.end()) {
      std::vector<std::string> known;
      for (const auto& [id, part] : names.ids) {
        if (known.size() < 8) known.push_back(in_quotes(id));
      }
      field.fail(fmt::format("is {}, which is not an id defined before it{}",
                             in_quotes(field.text()),
                             known.empty() ? "" : ", such as " + join(known, ", ")));
    }
    return found->second;
  }

  CpuSet read_numa(const JsonField& entry) {
    entry.allow_only({"id", "numa", "package", "cpus"});
    Part part{PartKind::numa, count_of(machine_.hosts) - 1};
    if (entry["numa"]) part.numa = in_range(entry["numa"], 0, 1 << 30);
    if (entry["package"]) part.package = in_range(entry["package"], 0, 1 << 30);
    part.cpus = counted_cpus(entry["cpus"]);
    const bool numbered = part.numa && !entry["id"];
    name_part(entry, numbered ? fmt::format("numa{}", *part.numa) : entry["id"].text(),
              machine_.add(part));
    return part.cpus;
  }

  PartId read_device(const JsonField& entry, PartKind kind) {
    Part part{kind, count_of(machine_.hosts) - 1, find_part(entry["parent"])};
    const PartKind above = machine_.parts[*part.parent].kind;
    if (above != PartKind::numa && above != PartKind::pcie_switch) {
      entry["parent"].fail("must be a NUMA node or a PCIe switch");
    }
    if (const auto pcie = value(entry, "pcie", "pcie")) part.pcie = read_pcie(pcie);
    if (entry["pcie_trained"]) part.trained = read_pcie(entry["pcie_trained"]);
    part.uplink = read_rate(entry["uplink"]);
    const auto origin = value(entry, "pcie_origin", "pcie_origin");
    if (origin && part.pcie && !part.uplink) {
      part.uplink = Rate{part.pcie->peak(), origin.choice(Origin::assumed)};
    }
    part.bus_id = read_bus_id(entry["bus_id"]);
    if (entry["pci_id"]) part.pci_id = read_pci_id(entry["pci_id"]);
    part.cpus = counted_cpus(entry["cpus"]);
    return machine_.add(part);
  }

  PartId own_or_shared_device(const JsonField& entry, PartKind kind) {
    if (!entry["shares"]) return read_device(entry, kind);
    const PartId part = find_part(entry["shares"]);
    if (machine_.parts[part].kind != kind) entry["shares"].fail("names another kind of device");
    return part;
  }

  static GpuMemory read_memory(const JsonField& entry) {
    entry.allow_only({"total", "used", "reserved"});
    const auto bytes = [](const JsonField& field, std::int64_t least) {
      const std::int64_t value = field || least > 0 ? field.wide_integer() : 0;
      if (value < least || value > limits::gpu_memory) {
        field.fail(fmt::format("must be bytes, from {} to {}", least, limits::gpu_memory));
      }
      return value;
    };
    return {bytes(entry["total"], 1), bytes(entry["used"], 0), bytes(entry["reserved"], 0)};
  }

  void read_gpu(const JsonField& entry, int first_index) {
    static const auto keys =
        with_device_keys({"index", "host_index", "physical", "vendor", "model", "arch", "uuid",
                          "slice", "shares", "internal", "device_node", "fabric_unknown", "busy",
                          "mig_path", "memory", "compute_mode", "firmware"});
    entry.allow_only(keys);
    if (count_of(machine_.gpus) >= limits::gpus) {
      entry.fail(fmt::format("passes the limit of {} GPUs in one topology", limits::gpus));
    }
    const int index = entry["index"].integer();
    Gpu gpu{first_index + index, own_or_shared_device(entry, PartKind::gpu)};
    if (!names_.back().gpus.emplace(index, gpu.part).second) {
      entry["index"].fail("repeats an earlier one");
    }
    if (entry["vendor"]) gpu.vendor = entry["vendor"].choice(Vendor::amd);
    gpu.model = value(entry, "model", "model").text_or_empty();
    gpu.arch = entry["arch"].text_or_empty();
    gpu.uuid = entry["uuid"].text_or_empty();
    if (entry["slice"]) gpu.slice = entry["slice"].choice(Slice::mig);
    gpu.host_index = entry["host_index"].optional_integer().value_or(index);
    gpu.physical = entry["physical"].optional_integer();
    gpu.device_node = entry["device_node"].text_or_empty();
    gpu.mig_path = entry["mig_path"].text_or_empty();
    gpu.firmware = entry["firmware"].text_or_empty();
    gpu.fabric_unknown = entry["fabric_unknown"].flag();
    gpu.busy = entry["busy"].flag();
    if (entry["memory"]) gpu.memory = read_memory(entry["memory"]);
    if (entry["compute_mode"])
      gpu.compute_mode = entry["compute_mode"].choice(ComputeMode::prohibited);
    if (entry["internal"]) machine_.parts[gpu.part].internal = read_rate(entry["internal"]);
    machine_.gpus.push_back(std::move(gpu));
  }

  void read_nic(const JsonField& entry) {
    static const auto keys =
        with_device_keys({"name", "id", "kind", "state", "peak", "port", "shares", "nccl_index",
                          "unplaced", "firmware", "no_gpu_direct"});
    entry.allow_only(keys);
    Nic nic{entry["name"].text(), own_or_shared_device(entry, PartKind::nic)};
    if (entry["id"]) name_part(entry["id"], entry["id"].text(), nic.part);
    const auto kind = value(entry, "kind", "nic_kind");
    nic.kind = kind ? kind.choice(NicKind::virtual_interface)
                    : guess_nic_kind(machine_.parts[nic.part].pci_id, nic.name);
    if (entry["state"]) nic.state = entry["state"].choice(PortState::down);
    nic.peak = read_rate(value(entry, "peak", "nic_peak"));
    nic.port = entry["port"] ? in_range(entry["port"], -1, 1 << 30) : 1;
    if (entry["nccl_index"]) nic.nccl_index = in_range(entry["nccl_index"], 0, 1 << 30);
    nic.firmware = entry["firmware"].text_or_empty();
    nic.unplaced = entry["unplaced"].flag();
    nic.no_gpu_direct = entry["no_gpu_direct"].flag();
    nic.unnamed = is_stored_nic_label(nic.name, machine_.parts[nic.part]);
    machine_.nics.push_back(std::move(nic));
    check_limit(count_of(machine_.nics), limits::nics, "NICs in one topology");
  }

  void read_links(const JsonField& entry) {
    entry.allow_only({"kind", "count", "count_assumed", "rate", "pairs", "mesh"});
    Wiring wiring{.kind = entry["kind"].choice(LinkKind::given),
                  .count = entry["count"] ? in_range(entry["count"], 1, 1024) : 1,
                  .rate = read_rate(entry["rate"]),
                  .count_assumed = entry["count_assumed"].flag()};
    const auto connect = [&](const JsonField& a, const JsonField& b) {
      check_limit(count_of(machine_.wiring) + 1, limits::links, "links in one topology");
      wiring.a = find_part(a);
      wiring.b = find_part(b);
      if (wiring.a == wiring.b) b.fail("links a device to itself");
      if (!linked_.insert(std::minmax(wiring.a, wiring.b)).second) {
        b.fail("repeats a pair; give it once, with a count");
      }
      machine_.wiring.push_back(wiring);
    };
    for (const auto& pair : entry["pairs"].items()) {
      const auto ends = pair.items();
      if (ends.size() != 2) pair.fail("must have two ends");
      connect(ends[0], ends[1]);
    }
    const auto mesh = entry["mesh"].items();
    for (std::size_t a = 0; a < mesh.size(); ++a) {
      for (std::size_t b = a + 1; b < mesh.size(); ++b) connect(mesh[a], mesh[b]);
    }
  }

  void read_observation(const JsonField& entry) {
    entry.allow_only({"sign", "host", "part", "other_host", "other", "count", "detail", "bus_id",
                      "number", "cpus"});
    const auto named = [&](const JsonField& part, const JsonField& host) -> std::optional<PartId> {
      if (!part) return std::nullopt;
      return find_part(part, names_[host ? in_range(host, 0, count_of(names_) - 1) : 0]);
    };
    machine_.observations.push_back(
        {entry["sign"].choice(Sign::virtual_machine), named(entry["part"], entry["host"]),
         named(entry["other"], entry["other_host"].or_else(entry["host"])),
         entry["count"] ? entry["count"].wide_integer() : 0, entry["detail"].text_or_empty()});
    Observation& seen = machine_.observations.back();
    if (!entry["bus_id"] && !entry["number"]) return read_released_detail(seen);
    seen.bus_id = read_bus_id(entry["bus_id"]);
    if (entry["number"]) seen.number = in_range(entry["number"], 0, limits::gpus);
    seen.tied_cpus = counted_cpus(entry["cpus"]);
  }

  JsonField document_;
  Machine machine_;
  Allowance values_{limits::values, "values in the hosts and their copies"};
  Allowance cpus_ = cpu_allowance();
  std::map<std::string, PartId> fabrics_;
  std::vector<HostNames> names_;                // by host
  std::set<std::pair<PartId, PartId>> linked_;  // of the host being read
};

}  // namespace

// Also with stray text in front, so that the reader can name the line at fault.
bool looks_like_topology_json(std::string_view text) {
  return contains(text, fmt::format("\"{}\"", topology_format));
}

Machine read_topology_object(const JsonField& object) { return JsonReader(object).read(); }

Machine read_topology_json(std::string_view text, const LoadOptions& /*options*/) {
  const Json document = Json::parse(text);
  return read_topology_object(JsonField(document));
}

}  // namespace gputopo
