#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "gputopo/machine.hpp"

namespace gputopo {

/// Parallel links between two parts, with every figure filled in.
struct Link {
  PartId a = 0;  ///< The parent, on a PCIe link.
  PartId b = 0;
  LinkKind kind = LinkKind::pcie;
  int count = 1;
  Rate peak;  ///< Of all `count` links together.
};

/// One direction of a link.
struct Step {
  int link = 0;         ///< A position in Topology::links().
  bool forward = true;  ///< From `a` to `b`.

  /// A number for this direction, below twice the number of links.
  int channel() const { return 2 * link + (forward ? 0 : 1); }
  bool operator==(const Step&) const = default;
};

/// How two devices are joined, the nearest first. The PCIe kinds carry nvidia-smi's names.
enum class PathKind {
  self,
  partition,  ///< Inside one device.
  direct,     ///< NVLink or xGMI.
  switched,   ///< Through NVSwitches.
  relay,      ///< NVLink through one other GPU. Software has to forward the data.
  multi_hop,  ///< xGMI through other GPUs.
  pix,        ///< At most one PCIe switch.
  pxb,        ///< Several PCIe switches.
  phb,        ///< Through one NUMA node.
  sys,        ///< Between NUMA nodes.
  network,    ///< On different hosts that no fabric joins. The path has no steps and no peak.
};

std::string_view name_of(PathKind kind);

struct Route {
  PathKind kind = PathKind::self;
  std::vector<Step> steps;
  /// The weakest link's, with the least trusted origin on the path.
  std::optional<Rate> peak;
  std::vector<int> via;  ///< The GPUs that it passes through, by index.

  bool on_fabric() const { return kind >= PathKind::partition && kind <= PathKind::multi_hop; }
};

/// A checked, completed and immutable machine. Copies are cheap, and safe to share among threads.
class Topology {
 public:
  /// Throws InputError if the description contradicts itself or passes a limit.
  explicit Topology(Machine machine);

  /// The same machine with these flaws, which change no route.
  Topology with_flaws(std::vector<MeasuredFlaw> flaws) const;

  /// The description as it was given, gaps included.
  const Machine& description() const;
  const std::string& name() const;
  std::span<const Host> hosts() const;
  std::span<const Part> parts() const;
  std::span<const Link> links() const;
  /// In order of index.
  std::span<const Gpu> gpus() const;
  std::span<const Nic> nics() const;
  /// Everything that was assumed or could not be read.
  std::span<const Message> notes() const;

  std::vector<int> gpu_indices() const;
  const Gpu* find_gpu(int index) const;
  /// Throws InputError, naming the indices that exist.
  const Gpu& gpu(int index) const;

  const Part& part(PartId id) const { return parts()[id]; }
  /// The NUMA part at the top of a device's PCI tree.
  PartId root_of(PartId id) const;
  std::optional<int> numa_of(PartId id) const;
  std::optional<int> numa_of(const Nic& nic) const;
  /// The CPUs tied to a device, or else those of its NUMA node.
  const CpuSet& cpus_near(PartId id) const;
  /// The PCIe link from a part to its parent.
  const Link* uplink(PartId id) const;
  /// The links of a GPU or fabric switch that lead to other GPUs or fabric switches.
  std::span<const Step> fabric_steps(PartId id) const;
  /// The part at which a step arrives.
  PartId head(Step step) const;
  double capacity(Step step) const { return links()[step.link].peak.gbps; }

  /// The pair's one route: a direct link or switch; else the widest xGMI path, or the widest
  /// NVLink path through one other GPU; else PCIe and the CPUs.
  Route route(const Gpu& from, const Gpu& to) const;
  /// The same, where only the GPUs in `job` may relay NVLink traffic.
  Route route(const Gpu& from, const Gpu& to, std::span<const Gpu* const> job) const;
  /// That route, and then the others that are as wide and as short. Only numbering tells them
  /// apart, so a plan may take any. The way back lists their reverses in the same order.
  std::vector<Route> equal_routes(const Gpu& from, const Gpu& to,
                                  std::span<const Gpu* const> job) const;
  /// The path of data that is staged in the host's memory.
  Route staged_route(const Gpu& from, const Gpu& to) const;
  /// The path of a plain copy: the pair's route, but PCIe where that needs software to relay.
  Route copy_route(const Gpu& from, const Gpu& to) const;
  /// The path between two devices or NUMA nodes that uses no GPU-to-GPU link.
  Route host_route(PartId from, PartId to) const;
  /// NVLink or xGMI links that join the pair directly or through a switch, if that is known.
  std::optional<int> link_count(const Gpu& a, const Gpu& b) const;

  struct Data;

 private:
  std::shared_ptr<const Data> data_;
};

}  // namespace gputopo
