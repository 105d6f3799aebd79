// The topology XML of NCCL and RCCL. A value in the file wins over what the library detects, so a
// guess is written only for a device that it cannot look up: one whose PCI address is invented.

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <set>

#include "base/collections.hpp"
#include "base/message.hpp"
#include "base/text.hpp"
#include "formats/nccl/job_nics.hpp"
#include "formats/nccl/nccl.hpp"
#include "gputopo/error.hpp"
#include "gputopo/gpu_models.hpp"
#include "model/labels.hpp"
#include "model/part_tree.hpp"
#include "plan/graph/node.hpp"

namespace gputopo {
namespace {

constexpr int nccl_element_limit = 256;
constexpr int rccl_element_limit = 8192;

// The parser matches these by prefix, and takes any other spelling for generation 3.
std::string_view nccl_link_speed(int generation) {
  constexpr std::string_view speeds[]{"2.5 GT/s PCIe",  "5.0 GT/s PCIe",  "8.0 GT/s PCIe",
                                      "16.0 GT/s PCIe", "32.0 GT/s PCIe", "64.0 GT/s PCIe"};
  return speeds[std::min(generation, 6) - 1];
}

PcieMode slowest_mode_for(double gbps) {
  PcieMode mode{1, 16};
  while (mode.generation < 6 && mode.peak() < 0.97 * gbps) ++mode.generation;
  return mode;
}

// Of one die, from AMD's data sheets. RCCL keeps it in `sm`.
std::optional<int> compute_units(const GpuModel* model) {
  static const std::map<std::string, int> units{{"MI50", 60},    {"MI100", 120},  {"MI210", 104},
                                                {"MI250", 104},  {"MI250X", 110}, {"MI308X", 80},
                                                {"MI300A", 228}, {"MI300X", 304}, {"MI325X", 304},
                                                {"MI350X", 256}, {"MI355X", 256}};
  const auto found = model ? units.find(model->name) : units.end();
  return found == units.end() ? std::nullopt : std::optional(found->second);
}

using job_nics::is_usable;

template <typename Value>
std::string nccl_attribute(std::string_view name, const Value& value) {
  return fmt::format(" {}=\"{}\"", name, value);
}

class NcclWriter {
 public:
  NcclWriter(const Topology& topology, std::vector<int> hosts)
      : topology_(topology), tree_(topology), hosts_(std::move(hosts)) {
    for (const Gpu& gpu : topology.gpus()) {
      if (has(hosts_, topology.part(gpu.part).host) && tree_.gpus[gpu.part].front() == &gpu) {
        devices_.push_back(&gpu);
      }
    }
    choose_dialect();
    for (const Part& part : topology.parts()) {
      if (part.bus_id) taken_.insert(*part.bus_id);
    }
    for (const Gpu* gpu : devices_) {
      offline_ = offline_ || !topology.part(gpu->part).bus_id;
      address(gpu->part);  // so that invented addresses ascend with the index
    }
    choose_detail();
    std::string body;
    for (const int host : hosts_) body += host_xml(host);
    result_.content = element(0, "system", nccl_attribute("version", amd_ ? 2 : 1), body);
  }

  int elements() const { return elements_; }
  int limit() const { return amd_ ? rccl_element_limit : nccl_element_limit; }
  // A job adds what it detects to the file's elements, so other hosts must leave it room.
  bool fits() const {
    return elements_ <= (offline_ || hosts_.size() == 1 ? limit() : limit() / 2);
  }
  Exported take() { return std::move(result_); }

 private:
  void warn(std::string text) {
    if (!has(result_.warnings, text)) result_.warnings.push_back(std::move(text));
  }

  void choose_dialect() {
    if (devices_.empty()) throw Unavailable(topology_.name() + " has no GPU to tell NCCL about");
    amd_ = devices_.front()->vendor == Vendor::amd;
    for (const Gpu* gpu : devices_) {
      if (gpu->vendor == Vendor::unknown) refuse_without_model(*gpu);
      if ((gpu->vendor == Vendor::amd) != amd_) {
        throw Unavailable(
            "NCCL and RCCL reject each other's files, so one cannot hold both "
            "NVIDIA and AMD GPUs");
      }
    }
  }

  [[noreturn]] void refuse_without_model(const Gpu& gpu) const {
    throw InputError(say("{} does not tell what GPU {} is, which NCCL needs; add {}",
                         topology_.name(), gpu.index, Option::gpu_model));
  }

  void choose_detail() {
    if (offline_) {
      warn(
          "the source gives no PCI address for some GPUs, so addresses in the domain ffff are "
          "invented; the library will not find its GPUs by them, and the file suits only offline "
          "tools, not NCCL_TOPO_FILE");
    }
    const auto& wiring = topology_.description().wiring;
    overlay_ = std::ranges::any_of(devices_, &Gpu::fabric_unknown) ||
               (!offline_ && std::ranges::any_of(wiring, &Wiring::count_assumed));
    if (overlay_) warn("the GPUs' links are not known for sure, so <gpu> elements are left out");
    if (std::ranges::count(topology_.parts(), PartKind::fabric_switch, &Part::kind) > 1) {
      warn("the format has one NVSwitch, so separate NVLink domains appear joined");
    }
  }

  // Whether to write a guess for something that the library could otherwise detect.
  bool write_guess(std::string_view what, bool needed) {
    warn(needed ? fmt::format("assumed {} are written, as the file needs them", what)
                : fmt::format("unknown {} are left for the library to detect", what));
    return needed;
  }

  PciAddress address(PartId id) {
    if (const auto& known = topology_.part(id).bus_id) return *known;
    if (const auto found = invented_.find(id); found != invented_.end()) return found->second;
    PciAddress fresh;
    do {
      ++invented_count_;
      fresh = {0xffffU - invented_count_ / 8192, static_cast<std::uint8_t>(invented_count_ % 256),
               static_cast<std::uint8_t>(invented_count_ / 256 % 32), 0};
    } while (taken_.contains(fresh));
    if (!offline_) warn("switches and NICs with no PCI address get an invented one in domain ffff");
    return invented_[id] = fresh;
  }

  // The parser knows no entities, and takes strings below 255 characters.
  std::string plain(std::string_view text) {
    std::string safe(text.substr(0, 200));
    for (char& letter : safe) {
      if (letter < ' ' || letter > '~' || contains("<>&\"'", {&letter, 1})) letter = '_';
    }
    if (safe != text) warn(fmt::format("the format cannot hold {} as it is", in_quotes(text)));
    return safe;
  }

  std::string element(int depth, std::string_view name, const std::string& attributes,
                      const std::string& body = "") {
    ++elements_;
    const std::string indent(2 * static_cast<std::size_t>(depth), ' ');
    return body.empty()
               ? fmt::format("{}<{}{}/>\n", indent, name, attributes)
               : fmt::format("{0}<{1}{2}>\n{3}{0}</{1}>\n", indent, name, attributes, body);
  }

  std::vector<PartId> numa_nodes_of(int host) {
    std::vector<PartId> nodes = tree_.roots[host];
    const auto on_host = [&](PartId id) { return topology_.part(id).host == host; };
    const auto first = std::ranges::find_if(devices_, on_host, &Gpu::part);
    if (offline_ || nodes.size() < 2 || first == devices_.end() ||
        !job_nics::has_interface_off_the_bus(topology_, host)) {
      return nodes;
    }
    std::stable_partition(nodes.begin(), nodes.end(),
                          [&](PartId id) { return id == topology_.root_of((*first)->part); });
    warn(
        "with any topology file, the library takes a network interface with no PCI device to be "
        "on the first GPU's NUMA node; a job that sends by one is better off without the file");
    return nodes;
  }

  std::string host_xml(int host) {
    std::set<int> numbers;
    for (const PartId id : tree_.roots[host]) numbers.insert(topology_.part(id).numa.value_or(-1));
    net_numbers_ = nccl_graph::net_numbers(topology_, host);
    std::string xml;
    int nameless = 0;
    for (const PartId id : numa_nodes_of(host)) {
      const std::string body = trees_xml(id);
      if (body.empty()) continue;
      const Part& node = topology_.part(id);
      int number = node.numa.value_or(-1);
      if (!node.numa && nameless++ > 0) {  // a second -1 would merge with the first
        numbers.insert(number = *numbers.rbegin() + 1);
        warn("NUMA nodes with no number get an invented one");
      }
      std::string attributes =
          hosts_.size() > 1 ? fmt::format(" host_hash=\"{:#x}\"", host + 1) : "";
      attributes += nccl_attribute("numaid", number);
      if (!node.cpus.empty()) attributes += nccl_attribute("affinity", node.cpus.mask());
      xml += element(1, "cpu", attributes + processor_xml(topology_.hosts()[host].processor), body);
    }
    return xml;
  }

  std::string processor_xml(Processor cpu) {
    if (cpu.arch.empty() && cpu.vendor.ends_with("Intel")) cpu.arch = "x86_64";
    if (cpu.arch.empty() && cpu.vendor.ends_with("AMD")) cpu.arch = "x86_64";
    if (!cpu.arch.empty() && cpu.arch != "x86_64") return nccl_attribute("arch", plain(cpu.arch));
    if ((cpu.vendor.empty() || cpu.family <= 0) && write_guess("CPU models", offline_)) {
      cpu = cpu.vendor == "AuthenticAMD" ? Processor{"x86_64", cpu.vendor, 25, 1}
                                         : Processor{"x86_64", "GenuineIntel", 6, 85};
    }
    if (cpu.vendor == "Shanghai") cpu.vendor = "  Shanghai  ";
    std::string xml = cpu.arch.empty() ? "" : nccl_attribute("arch", cpu.arch);
    if (!cpu.vendor.empty()) xml += nccl_attribute("vendor", plain(cpu.vendor));
    if (cpu.family <= 0) return xml;
    // The libraries count the family as base + 16 x extended.
    const std::int64_t family = cpu.family > 15 ? 15 + 16LL * (cpu.family - 15) : cpu.family;
    return xml + nccl_attribute("familyid", family) + nccl_attribute("modelid", cpu.model);
  }

  std::string trees_xml(PartId numa) {
    std::string xml;
    for (const PartId top : tree_.children[numa]) {
      const auto cards =
          offline_ ? std::vector<PartId>{} : job_nics::cards_to_name(topology_, tree_, top);
      names_nics_ = !cards.empty();
      if (!std::ranges::all_of(
              cards, [&](PartId card) { return job_nics::can_name(topology_, tree_, card); })) {
        warn(
            "a switch with no PCI address is left for the library to detect, with its devices, "
            "since the source tells too little to place its NICs");
        continue;
      }
      if (names_nics_)
        warn("NICs with no PCI address go by name, so the job's must have the same names");
      xml += part_xml(top, 2);
    }
    return xml;
  }

  std::string part_xml(PartId id, int depth) {
    const PartKind kind = topology_.part(id).kind;
    if (kind == PartKind::nic) return card_xml(id, depth);
    if (kind == PartKind::gpu)
      return pci_xml(id, depth, overlay_ ? "" : gpu_xml(*tree_.gpus[id].front(), depth + 1));
    std::string body;
    for (const PartId child : tree_.children[id]) body += part_xml(child, depth + 1);
    return body.empty() ? "" : pci_xml(id, depth, body);
  }

  PciId pci_id_of(PartId id) const {
    PciId pci = topology_.part(id).pci_id;
    if (!tree_.gpus[id].empty()) {
      const GpuModel* model = find_gpu_model(tree_.gpus[id].front()->model);
      if (!pci.is_display_or_accelerator()) pci.class_code = amd_ ? 0x038000 : 0x030200;
      if (pci.vendor == 0) pci.vendor = amd_ ? 0x1002 : 0x10de;
      if (pci.device == 0 && model && !model->pci_devices.empty() &&
          (offline_ || model->pci_devices.size() == 1)) {
        pci.device = model->pci_devices.front();
      }
    } else if (tree_.nics[id].empty()) {
      pci.class_code = 0x060400;
    } else if (pci.class_code >> 16 != 0x02) {
      pci.class_code = tree_.nics[id].front()->kind == NicKind::infiniband ? 0x020700 : 0x020000;
    }
    return pci;
  }

  std::string pci_xml(PartId id, int depth, const std::string& body) {
    const Part& part = topology_.part(id);
    const PciId pci = pci_id_of(id);
    std::string xml =
        fmt::format(R"( busid="{}" class="0x{:06x}")", address(id).str(), pci.class_code);
    const bool gapless = names_nics_ && part.kind == PartKind::pcie_switch && part.bus_id;
    if (gapless || pci.vendor != 0) xml += fmt::format(" vendor=\"0x{:04x}\"", pci.vendor);
    if (gapless || pci.device != 0) xml += fmt::format(" device=\"0x{:04x}\"", pci.device);
    if (gapless) xml += R"( subsystem_vendor="0x0000" subsystem_device="0x0000")";
    const bool known = part.pcie && part.uplink->origin != Origin::assumed;
    if (known || write_guess("PCIe speeds", offline_ || gapless || !part.bus_id)) {
      const PcieMode mode = part.pcie.value_or(slowest_mode_for(part.uplink->gbps));
      xml += nccl_attribute("link_speed", nccl_link_speed(mode.generation)) +
             nccl_attribute("link_width", mode.lanes);
    }
    return element(depth, "pci", xml, body);
  }

  std::string architecture_xml(const Gpu& gpu) {
    const auto sm = gpu.arch.starts_with("sm_") ? parse_int(gpu.arch.substr(3)) : std::nullopt;
    if (amd_ ? gpu.arch.empty() : !sm) {
      if (offline_) refuse_without_model(gpu);
      write_guess("GPU architectures", false);
      return "";
    }
    if (!amd_) return nccl_attribute("sm", *sm);
    auto units =
        gpu.slice == Slice::whole ? compute_units(find_gpu_model(gpu.model)) : std::nullopt;
    if (!units && write_guess("compute-unit counts", offline_)) {
      units = compute_units(find_gpu_family(gpu.arch));
      if (!units) refuse_without_model(gpu);
    }
    constexpr int hip_feature_bits = 38911;  // as in dumps of every Instinct GPU
    return (units ? nccl_attribute("sm", *units) : "") + nccl_attribute("gcn", plain(gpu.arch)) +
           nccl_attribute("arch", hip_feature_bits);
  }

  std::string gpu_xml(const Gpu& gpu, int depth) {
    if (gpu.slice != Slice::whole) warn("a device with partitions or MIG slices is written once");
    std::string links;
    for (const Link& link : topology_.links()) {
      if (link.kind == LinkKind::pcie || (link.a != gpu.part && link.b != gpu.part)) continue;
      links += link_xml(link, link.a == gpu.part ? link.b : link.a, depth + 1);
    }
    const auto rank = std::ranges::find(devices_, &gpu) - devices_.begin();
    // A value here would force GPUDirect on a card that lacks it. Every board with links has it,
    // but some bridged cards do not.
    const GpuModel* model = find_gpu_model(gpu.model);
    const bool gdr = offline_ || (!links.empty() && !(model && !model->bridge_links.empty()));
    return element(depth, "gpu",
                   nccl_attribute("dev", *gpu.host_index) + architecture_xml(gpu) +
                       nccl_attribute("rank", rank) + (gdr ? nccl_attribute("gdr", 1) : ""),
                   links);
  }

  std::string link_xml(const Link& link, PartId far_end, int depth) {
    const PartKind end = topology_.part(far_end).kind;
    const std::string count = nccl_attribute("count", link.count);
    if (link.kind == LinkKind::c2c && end == PartKind::numa && !amd_) {
      if (link.peak.origin == Origin::assumed && !write_guess("C2C rates", offline_)) return "";
      const auto megabytes = std::llround(link.peak.gbps / link.count * 1e3);
      return element(depth, "c2c", nccl_attribute("bw", megabytes) + count);
    }
    // RCCL's own dumps show an xGMI link to the CPU as PCIe.
    if (amd_ && end == PartKind::numa) return "";
    if (link.kind != (amd_ ? LinkKind::xgmi : LinkKind::nvlink)) {
      warn(fmt::format("links of kind {} have no place in the format", name_of(link.kind)));
      return "";
    }
    const bool to_gpu = end == PartKind::gpu;
    const std::uint32_t target_class = to_gpu                  ? pci_id_of(far_end).class_code
                                       : end == PartKind::numa ? 0x068001
                                                               : 0x068000;
    return element(depth, amd_ ? "xgmi" : "nvlink",
                   nccl_attribute("target", to_gpu ? address(far_end).str() : "fffffff:ffff:ff") +
                       count + fmt::format(" tclass=\"0x{:06x}\"", target_class));
  }

  std::string card_xml(PartId id, int depth) {
    const Part& card = topology_.part(id);
    if (std::ranges::none_of(tree_.nics[id], is_usable)) return "";
    if (!offline_ && !job_nics::needs_name(topology_, tree_, id))
      return card.bus_id ? pci_xml(id, depth, "") : "";
    const bool on_bus = card.bus_id || card.pcie || depth > 2;
    const int inside = on_bus ? depth + 1 : depth;
    std::string nets;
    for (const Nic* nic : tree_.nics[id]) {
      // An address stands in for a name that is unknown.
      if (is_usable(nic) && (!card.bus_id || nic->name != card.bus_id->str()))
        nets += net_xml(*nic, inside + 1);
    }
    const std::string body = nets.empty() ? "" : element(inside, "nic", "", nets);
    return on_bus ? pci_xml(id, depth, body) : body;
  }

  std::string net_xml(const Nic& nic, int depth) {
    std::string xml = nccl_attribute("name", plain(nic.name));
    // The numbers are those of a graph file. The library skips a net that has none.
    const auto number = net_numbers_.find(static_cast<int>(&nic - topology_.nics().data()));
    if (number != net_numbers_.end()) xml += nccl_attribute("dev", number->second);
    const bool known = nic.peak && nic.peak->origin != Origin::assumed;
    if (known || write_guess("NIC speeds", offline_ && nic.peak)) {
      xml += nccl_attribute("speed", std::llround(nic.peak->gbps * 8e3));
    }
    xml += nccl_attribute("port", nic.port);
    if (offline_ && nccl_graph::reaches_gpu_memory(nic)) xml += nccl_attribute("gdr", 1);
    return element(depth, "net", xml);
  }

  const Topology& topology_;
  PartTree tree_;
  std::vector<int> hosts_;
  std::vector<const Gpu*> devices_;  // the first GPU of each
  bool amd_ = false;
  bool offline_ = false;  // no library can match the file to a machine, and so fill its gaps
  bool overlay_ = false;
  bool names_nics_ = false;  // in the PCI tree being written, for a job
  std::set<PciAddress> taken_;
  std::map<PartId, PciAddress> invented_;
  unsigned invented_count_ = 0;
  std::map<int, int> net_numbers_;  // of the host being written
  int elements_ = 0;
  Exported result_;
};

}  // namespace

Exported write_nccl_topo(const Topology& topology, const ExportOptions& options) {
  std::vector<int> hosts;
  for (int host = 0; host < count_of(topology.hosts()); ++host) {
    if (options.host.value_or(host) == host) hosts.push_back(host);
  }
  NcclWriter writer(topology, hosts);
  if (writer.fits()) return writer.take();
  if (hosts.size() == 1) {
    throw Unavailable(fmt::format("the file would have {} elements, and the library reads only {}",
                                  writer.elements(), writer.limit()));
  }
  const int first = topology.part(topology.gpus().front().part).host;
  Exported one = write_nccl_topo(topology, {first});
  one.warnings.push_back(say(
      "the library reads only {} elements, so the file holds just the host {}; {} names another",
      writer.limit(), host_label(topology, first), Option::host));
  return one;
}

}  // namespace gputopo
