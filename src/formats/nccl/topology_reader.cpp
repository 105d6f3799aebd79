// The topology XML of NCCL (version 1) and RCCL (version 2), as dumped or as cloud vendors write
// it.

#include <fmt/format.h>

#include <map>
#include <set>

#include "base/allowance.hpp"
#include "base/collections.hpp"
#include "base/text.hpp"
#include "formats/link_claims.hpp"
#include "formats/nccl/nccl.hpp"
#include "formats/text/xml.hpp"
#include "gputopo/gpu_models.hpp"

namespace gputopo {
namespace {

using Element = pugi::xml_node;

std::string_view text_of(Element element, const char* name) {
  return trim(element.attribute(name).value());
}

// 0, which stands for unknown, also for a number too wide for its field. A class has 24 bits.
std::uint32_t hex_of(Element element, const char* name, int bits = 24) {
  const std::uint64_t number = parse_unsigned(text_of(element, name), 16).value_or(0);
  return number >> bits == 0 ? static_cast<std::uint32_t>(number) : 0;
}

class NcclReader {
 public:
  explicit NcclReader(std::string_view text) : xml_(text, "system") {}

  Machine read() {
    dialect_vendor_ = xml_.integer(xml_.root(), "version") == 2 ? Vendor::amd : Vendor::nvidia;
    overlay_ =
        !xml_.root().find_node([](Element e) { return std::string_view(e.name()) == "gpu"; });
    for (const Element cpu : xml_.root().children("cpu")) read_children(cpu, read_cpu(cpu));
    if (machine_.gpus.empty()) refuse_without_gpus();
    number_gpus();
    for (std::size_t i = 0; i < elements_.size(); ++i) {
      read_links(elements_[i], machine_.gpus[i].part);
    }
    claims_.settle(machine_);
    doubt_single_links();
    return std::move(machine_);
  }

 private:
  [[noreturn]] void refuse_without_gpus() const {
    xml_.fail(xml_.root(),
              fmt::format("{}; dump a full file with NCCL_TOPO_DUMP_FILE=topo.xml",
                          classless_devices_ ? "does not tell which devices are GPUs, as it has "
                                               "no <gpu> element and no PCI class"
                                             : "holds no GPU"));
  }

  // Some of RCCL's models write count="1" for every neighbour, however many links join them.
  void doubt_single_links() {
    int most_listed = 0;
    for (const Element gpu : elements_) {
      int listed = 0;
      for (const Element link : gpu.children("xgmi")) {
        if (text_of(link, "count") != "1") return;
        ++listed;
      }
      most_listed = std::max(most_listed, listed);
    }
    const Gpu& first = machine_.gpus.front();
    const GpuModel* model = find_gpu_model(machine_.parts[first.part].pci_id);
    if (!model) model = find_gpu_family(first.arch);
    if (!model || most_listed == 0 || most_listed >= model->link_count) return;
    machine_.note(fmt::format(
        "every xGMI count is 1 and no GPU lists more than {}, fewer than such a GPU can have; the "
        "counts are used as written, and may be too low ('rocm-smi --shownodesbw' gives them)",
        counted(most_listed, "link")));
  }

  // Hosts are told apart by the hash's text, since publishers redact it to words.
  int host_of(Element cpu) {
    const std::string hash(text_of(cpu, "host_hash"));
    const auto [entry, is_new] = hosts_.try_emplace(hash, count_of(hosts_));
    if (is_new) {
      // Dumps write the family as base + 16 x extended.
      const int family = xml_.integer(cpu, "familyid", -1).value_or(0);
      const bool packed = family > 0x7f && family % 16 == 15;
      machine_.hosts.push_back(
          {hash,
           {std::string(text_of(cpu, "arch")), std::string(text_of(cpu, "vendor")),
            packed ? 15 + family / 16 : family, xml_.integer(cpu, "modelid", -1).value_or(0)}});
    }
    return entry->second;
  }

  PartId read_cpu(Element cpu) {
    Part part{PartKind::numa, host_of(cpu)};
    const int numa = xml_.integer(cpu, "numaid", -1).value_or(-1);
    if (const auto known = numa_parts_.find({part.host, numa}); known != numa_parts_.end()) {
      return known->second;
    }
    if (numa >= 0) part.numa = numa;
    if (numa < 0) machine_.note("the file gives no NUMA node for some devices");
    const auto cpus = CpuSet::parse_mask(text_of(cpu, "affinity"));
    if (!cpus) xml_.fail(cpu, "has a bad affinity; give 32-bit hex words with commas between");
    cpus_.spend(cpus->size());
    part.cpus = *cpus;
    return numa_parts_[{part.host, numa}] = machine_.add(part);
  }

  void read_children(Element element, PartId parent) {
    for (const Element child : element.children()) {
      const std::string_view name = child.name();
      if (name == "pci") read_pci(child, parent);
      if (name == "nic" && machine_.parts[parent].kind == PartKind::numa) {
        for (const Element net : child.children("net")) read_busless_net(net, parent);
      }
    }
  }

  Part pci_part(Element pci, PartId parent) {
    Part part{PartKind::pcie_switch, machine_.parts[parent].host, parent};
    part.bus_id = PciAddress::parse(text_of(pci, "busid"));
    part.pci_id = {hex_of(pci, "class"), static_cast<std::uint16_t>(hex_of(pci, "vendor", 16)),
                   static_cast<std::uint16_t>(hex_of(pci, "device", 16))};
    const auto generation = PcieMode::generation_of(text_of(pci, "link_speed"));
    const int lanes = xml_.integer(pci, "link_width", 0, 255).value_or(0);
    if (generation && lanes >= 1 && lanes <= 32) {
      part.pcie = PcieMode{*generation, lanes};
    } else if (generation) {
      part.uplink = Rate{PcieMode{*generation, 16}.peak(), Origin::assumed};
      machine_.note("PCIe links of unknown width are assumed to have 16 lanes");
    }
    return part;
  }

  void read_pci(Element pci, PartId parent) {
    Part part = pci_part(pci, parent);
    const bool leaf = !pci.child("pci");
    const bool foreign = part.pci_id.vendor != 0 && gpu_vendor_of(part.pci_id) == Vendor::unknown;
    if (pci.child("gpu") || (leaf && part.pci_id.is_display_or_accelerator() && !foreign)) {
      read_gpus(pci, std::move(part));
    } else if (pci.child("nic") || (leaf && part.pci_id.is_network())) {
      part.kind = PartKind::nic;
      read_nic(pci, machine_.add(part));
    } else if (!leaf) {
      if (pci.child("pcilink")) machine_.note("<pcilink> links between switches are not used");
      read_children(pci, machine_.add(part));
    } else if (part.pci_id.class_code == 0) {
      classless_devices_ = true;
    }
  }

  void read_gpus(Element pci, Part part) {
    if (!part.bus_id) xml_.fail(pci, "of a GPU has no usable busid; give one like 0000:1a:00.0");
    if (!overlay_ && !pci.child("gpu")) {
      machine_.note(fmt::format("the device at {} has no <gpu> element, and is left out",
                                part.bus_id->str()));
      return;
    }
    if (count_of(machine_.gpus) >= limits::gpus) {
      xml_.fail(pci, fmt::format("passes the limit of {} GPUs in one topology", limits::gpus));
    }
    part.kind = PartKind::gpu;
    Gpu gpu{.part = machine_.add(part), .vendor = gpu_vendor_of(part.pci_id)};
    if (gpu.vendor == Vendor::unknown) gpu.vendor = dialect_vendor_;
    if (!gpu_parts_.emplace(std::pair{part.host, *part.bus_id}, gpu.part).second) {
      xml_.fail(pci, fmt::format("repeats the GPU at {}; give each host its own host_hash",
                                 part.bus_id->str()));
    }
    const Element element = pci.child("gpu");
    gpu.fabric_unknown = !element;
    if (element) {
      gpu.host_index = xml_.required_integer(element, "dev");
      if (element.attribute("gcn")) gpu.vendor = Vendor::amd;
      gpu.arch = architecture(element, gpu.vendor);
    }
    if (element.next_sibling("gpu")) {
      machine_.note(fmt::format("the device at {} holds several ranks, and counts as one GPU",
                                part.bus_id->str()));
    }
    elements_.push_back(element);
    machine_.gpus.push_back(std::move(gpu));
  }

  // RCCL's `sm` counts compute units, and old files write gfx90a as 910.
  std::string architecture(Element gpu, Vendor vendor) const {
    if (vendor == Vendor::nvidia) {
      const auto sm = xml_.integer(gpu, "sm");
      return sm ? fmt::format("sm_{}", *sm) : "";
    }
    std::string gcn(split(text_of(gpu, "gcn"), ':').front());
    if (gcn.empty() || gcn.starts_with("gfx")) return gcn;
    return gcn == "910" ? "gfx90a" : "gfx" + gcn;
  }

  void number_gpus() {
    if (overlay_) {
      std::map<PartId, Gpu*> by_part;
      for (Gpu& gpu : machine_.gpus) by_part[gpu.part] = &gpu;
      std::vector<int> on_host(machine_.hosts.size());
      int index = 0;
      for (const auto& [address, part] : gpu_parts_) {
        by_part[part]->index = index++;
        by_part[part]->host_index = on_host[address.first]++;
      }
      machine_.note(
          "the file has no <gpu> elements: GPUs are told by PCI class and numbered in "
          "bus order; NCCL_TOPO_DUMP_FILE gives a full file");
      return;
    }
    std::set<int> taken;
    for (std::size_t i = 0; i < elements_.size(); ++i) {
      const char* key = machine_.hosts.size() > 1 ? "rank" : "dev";
      machine_.gpus[i].index = xml_.required_integer(elements_[i], key);
      if (!taken.insert(machine_.gpus[i].index).second) {
        xml_.fail(elements_[i], fmt::format("repeats {}=\"{}\"; give each GPU its own", key,
                                            machine_.gpus[i].index));
      }
    }
  }

  void read_links(Element gpu, PartId part) {
    const auto numa_part = [&] {
      PartId at = part;
      while (machine_.parts[at].parent) at = *machine_.parts[at].parent;
      return at;
    };
    for (const Element link : gpu.children()) {
      const std::string_view name = link.name();
      if (name != "nvlink" && name != "xgmi" && name != "c2c") continue;
      const auto count = xml_.integer(link, "count", 0, 1024);
      if (!count) xml_.fail(link, "has no count attribute; add it");
      if (name == "c2c") {
        const int megabytes = xml_.integer(link, "bw").value_or(0);
        claims_.add(
            part, numa_part(), LinkKind::c2c, *count,
            megabytes > 0 ? std::optional(Rate{megabytes / 1e3, Origin::reported}) : std::nullopt);
        continue;
      }
      const auto far_end = hex_of(link, "tclass") == 0x068001 ? numa_part() : peer(link, part);
      if (!far_end) continue;
      claims_.add(part, *far_end, name == "xgmi" ? LinkKind::xgmi : LinkKind::nvlink, *count);
    }
  }

  // NCCL takes every far end that is not of a GPU's class for one switch shared by all hosts.
  std::optional<PartId> peer(Element link, PartId part) {
    const PciId target{hex_of(link, "tclass")};
    const auto address = PciAddress::parse(text_of(link, "target"));
    const auto known = gpu_parts_.find({machine_.parts[part].host, address.value_or(PciAddress{})});
    const bool to_gpu = target.is_display_or_accelerator() ||
                        std::string_view(link.name()) == "xgmi" ||
                        (target.class_code == 0 && known != gpu_parts_.end());
    if (!to_gpu) {
      if (!switch_) switch_ = machine_.add({PartKind::fabric_switch});
      return switch_;
    }
    if (address && known != gpu_parts_.end()) return known->second;
    machine_.note("some links lead to GPUs that are not in the file, and are left out");
    return std::nullopt;
  }

  void read_nic(Element pci, PartId part) {
    const int before = count_of(machine_.nics);
    for (const Element nic : pci.children("nic")) {
      for (const Element net : nic.children("net")) {
        if (text_of(net, "net") != "0") add_port(net, part);  // 0 marks a member of a merged NIC
      }
    }
    if (count_of(machine_.nics) == before && !pci.child("nic").child("net")) add_port({}, part);
  }

  // NCCL repeats an interface with no PCI device under every NUMA node that has a rank.
  void read_busless_net(Element net, PartId numa) {
    const std::pair key{machine_.parts[numa].host, std::string(text_of(net, "name"))};
    const auto [entry, is_new] = busless_.try_emplace(key, count_of(machine_.nics));
    if (is_new) {
      add_port(net, machine_.add({PartKind::nic, key.first, numa}));
    } else if (Nic& nic = machine_.nics[entry->second]; machine_.parts[nic.part].parent != numa) {
      nic.unplaced = true;
    }
  }

  void add_port(Element net, PartId part) {
    check_limit(count_of(machine_.nics) + 1, limits::nics, "NICs in one topology");
    const Part& card = machine_.parts[part];
    Nic nic{std::string(text_of(net, "name")), part};
    nic.kind = guess_nic_kind(card.pci_id, nic.name);
    nic.port = xml_.integer(net, "port", -1).value_or(1);
    nic.nccl_index = xml_.integer(net, "dev");
    nic.no_gpu_direct = text_of(net, "gdr") == "0";
    nic.unnamed = nic.name.empty();
    if (nic.unnamed) {
      nic.name = card.bus_id ? card.bus_id->str() : fmt::format("nic{}", machine_.nics.size());
      machine_.note("NICs that the file does not name go by their PCI address");
    }
    constexpr int fastest_megabits = 10'000'000;
    const int megabits = xml_.integer(net, "speed", -1).value_or(0);
    if (megabits > fastest_megabits) {
      nic.peak = Rate{megabits / 8e6, Origin::assumed};
      machine_.note(fmt::format("a NIC speed of {} cannot be Mbit/s; kbit/s is assumed", megabits));
    } else if (megabits > 0) {
      nic.peak = Rate{megabits / 8e3, Origin::reported};
    }
    machine_.nics.push_back(std::move(nic));
  }

  XmlDocument xml_;
  Machine machine_;
  LinkClaims claims_;
  Allowance cpus_ = cpu_allowance();
  Vendor dialect_vendor_ = Vendor::nvidia;
  bool overlay_ = false;  // a vendor's file, which leaves NCCL to fill in the GPUs
  bool classless_devices_ = false;
  std::optional<PartId> switch_;
  std::map<std::string, int> hosts_;
  std::map<std::pair<int, int>, PartId> numa_parts_;
  std::map<std::pair<int, PciAddress>, PartId> gpu_parts_;
  std::map<std::pair<int, std::string>, int> busless_;
  std::vector<Element> elements_;  // beside machine_.gpus
};

}  // namespace

bool looks_like_nccl_xml(std::string_view text) { return has_xml_element(text, "system"); }

Machine read_nccl_xml(std::string_view text, const LoadOptions& /*options*/) {
  return NcclReader(text).read();
}

}  // namespace gputopo
