#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gputopo/cpu_set.hpp"
#include "gputopo/message.hpp"
#include "gputopo/pci.hpp"
#include "gputopo/units.hpp"

/// What a source says about a machine, gaps included. Readers fill in a Machine, and Topology
/// checks and completes it. An empty string or CpuSet means unknown.
namespace gputopo {

enum class Vendor { unknown, nvidia, amd };

struct Processor {
  std::string arch;    ///< `x86_64`, `arm64` or `ppc64`.
  std::string vendor;  ///< As CPUID spells it, such as `GenuineIntel`.
  int family = 0;      ///< As /proc/cpuinfo counts it: 25 for AMD 19h.
  int model = 0;
};

struct Host {
  std::string name;
  Processor processor;
  std::vector<CpuSet> cores;  ///< The threads of each core.
  std::vector<CpuSet> l3_caches;
  CpuSet allowed_cpus;  ///< The cpuset of the process that looked at the machine.
  /// The runtime may number the GPUs unlike the source, as where one failed or was hidden.
  bool ordinals_uncertain = false;
  std::string driver_version;  ///< NVIDIA's, such as `580.65.06`, or else amdgpu's.
};

/// A position in Machine::parts.
using PartId = int;

enum class PartKind { numa, pcie_switch, gpu, nic, fabric_switch };

/// A NUMA node, a physical device or a switch. All NVSwitches of one domain are one part.
struct Part {
  PartKind kind = PartKind::numa;
  int host = 0;  ///< A position in Machine::hosts. It means nothing for a fabric switch.
  /// The NUMA node or PCIe switch above a PCI part. A parent comes before its children.
  std::optional<PartId> parent;
  std::optional<PcieMode> pcie;  ///< The link to the parent, at its best.
  std::optional<Rate> uplink;    ///< That link's peak, where it does not follow from `pcie`.
  std::optional<PciAddress> bus_id;
  PciId pci_id;
  std::optional<int> numa;     ///< The kernel's number for a NUMA node.
  std::optional<int> package;  ///< The socket of a NUMA node.
  /// A NUMA node's CPUs. On a device, the CPUs tied to it, if fewer than its NUMA node's.
  CpuSet cpus;
  std::optional<Rate> internal;  ///< The peak between two partitions of this GPU.
  /// What the link to the parent had trained to, if that is less than `pcie` and not from idling.
  /// It changes no plan.
  std::optional<PcieMode> trained;
};

/// `given` is a rate that a source gives for a pair of GPUs, with nothing known of the wires.
enum class LinkKind { pcie, nvlink, xgmi, c2c, socket, given };

/// Parallel links between two parts. Each direction has the whole capacity.
struct Wiring {
  PartId a = 0;
  PartId b = 0;
  LinkKind kind = LinkKind::nvlink;
  int count = 1;
  std::optional<Rate> rate;  ///< Of one link.
  bool count_assumed = false;
};

enum class Slice { whole, partition, mig };

/// How many processes the driver lets compute on a GPU: any number, one, or none.
enum class ComputeMode { shared, exclusive, prohibited };

/// In bytes. What the driver reserves is neither used nor free.
struct GpuMemory {
  std::int64_t total = 0;
  std::int64_t used = 0;  ///< By other processes than the one that looked.
  std::int64_t reserved = 0;
  std::vector<int> users;  ///< The ids of those processes, as far as the driver tells.

  std::int64_t free() const { return total > used + reserved ? total - used - reserved : 0; }
};

/// A GPU as programs see it: a whole device, or one slice of it.
struct Gpu {
  int index = 0;  ///< The source's number, unique in the topology. There may be gaps.
  PartId part = 0;
  Vendor vendor = Vendor::unknown;
  std::string model;
  std::string arch;  ///< Such as `sm_90` or `gfx90a`.
  std::string uuid;
  Slice slice = Slice::whole;
  std::optional<int> host_index;  ///< The number on its own host. Topology defaults it to `index`.
  std::optional<int> physical;    ///< The number of its device. Topology fills it in.
  std::string device_node;        ///< Such as `/dev/nvidia3`.
  /// The source is silent on this GPU's NVLink or xGMI links, and it may have some.
  bool fabric_unknown = false;
  bool busy = false;  ///< Another process was using it when the machine was looked at.
  /// A MIG slice's older name, `MIG-<GPU UUID>/<GPU instance>/<compute instance>`.
  std::string mig_path;
  std::optional<GpuMemory> memory;
  ComputeMode compute_mode = ComputeMode::shared;
  /// What every process of the host calls it in a claim. Only a GPU that is really here has one,
  /// so no file stores it.
  std::string live_id;
  std::string firmware;  ///< The version of its video BIOS.
};

enum class NicKind { unknown, infiniband, roce, slingshot, efa, ethernet, virtual_interface };
enum class PortState { unknown, up, down };

/// One network port. The ports of a card share its part, and so its PCIe link.
struct Nic {
  std::string name;
  PartId part = 0;
  NicKind kind = NicKind::unknown;
  PortState state = PortState::unknown;
  std::optional<Rate> peak;
  int port = 1;
  std::optional<int> nccl_index;  ///< NCCL's `dev`, which graph files refer to.
  bool unplaced = false;          ///< The source does not tell which NUMA node it is on.
  bool unnamed = false;           ///< The source gives no name, so `name` is only a label.
  std::string firmware;           ///< Its version.
  bool no_gpu_direct = false;     ///< The source saw that it cannot reach GPU memory.
};

enum class Sign {
  link_to_self,      ///< `count` links of GPU `part` name it as their far end.
  link_one_sided,    ///< `part` has `count` more links to `other` than `other` has back.
  links_inactive,    ///< `count` links of `part` are down, which may be by design.
  link_errors,       ///< `part` has counted `count` errors of the kind in `detail`.
  peer_access_off,   ///< `part` cannot reach the memory of `other`; `detail` says why.
  gpu_unreachable,   ///< The driver lost the GPU that `detail` names, or has none for it.
  gpu_hidden,        ///< A cgroup, a container or VFIO keeps the GPU that `detail` names from us.
  fabric_not_ready,  ///< The NVSwitch fabric of `part` has not come up.
  fabric_degraded,   ///< It is up, at less than its bandwidth.
  fabric_unhealthy,  ///< It is up, but its routes are broken or it is set up wrongly.
  virtual_machine,   ///< The PCI tree may be flattened or invented.
};

/// Something that a source saw of a machine's state. It changes no plan, and is not a verdict.
struct Observation {
  Sign sign = Sign::link_to_self;
  std::optional<PartId> part;
  std::optional<PartId> other;
  std::int64_t count = 0;
  std::string detail;  ///< The source's own words.

  // Of a GPU that is unreachable or hidden, as far as they are known. Its NUMA node is `part`, and
  // the part just above it `other`.
  std::optional<PciAddress> bus_id;
  std::optional<int> number;  ///< The driver's.
  CpuSet tied_cpus;
};

/// What measured figures show that the rates of a machine's links cannot.
enum class FlawKind {
  faulty_pair,  ///< The two should not be in one job.
  slow_pair,    ///< They fell short of what their links carried for others.
  unmeasured,   ///< One GPU, which has no figure.
  faulty_gpu,   ///< One GPU, which should be in no job.
};

struct MeasuredFlaw {
  FlawKind kind = FlawKind::faulty_pair;
  int a = 0;  ///< The GPUs' indices. It holds for the other partitions of their devices too.
  int b = 0;
  std::string description;
};

/// What two GPUs reached in their slower direction. It is 0 if a copy went wrong.
struct MeasuredPair {
  int a = 0;  ///< The lower index.
  int b = 0;
  double gbps = 0;
};

struct Machine {
  std::string name;
  std::string description;
  std::vector<Host> hosts;
  std::vector<Part> parts;
  std::vector<Wiring> wiring;  ///< Every link but the PCIe tree's.
  std::vector<Gpu> gpus;
  std::vector<Nic> nics;
  std::vector<Observation> observations;
  Messages notes;  ///< What the reader assumed or could not read.
  /// Its reported rates between GPUs are measured figures, and not peaks.
  bool measured = false;
  std::vector<MeasuredFlaw> flaws;
  std::vector<MeasuredPair> measured_pairs;  ///< Ascending.

  PartId add(Part part);
  /// Adds a note unless it is there already. After 1,000, one last note stands for the rest.
  void note(Message text);
};

std::string_view name_of(Vendor vendor);
std::string_view name_of(LinkKind kind);
std::string_view name_of(Slice slice);
std::string_view name_of(ComputeMode mode);
std::string_view name_of(NicKind kind);
std::string_view name_of(PortState state);
std::string_view name_of(Sign sign);

/// The GPU maker with this PCI vendor id.
Vendor gpu_vendor_of(const PciId& id);
/// Tells a NIC's kind from its PCI id and its interface's name, as far as they show it.
NicKind guess_nic_kind(const PciId& id, std::string_view name);

}  // namespace gputopo
