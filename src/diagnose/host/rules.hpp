#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "discover/capture_data.hpp"
#include "gputopo/check.hpp"
#include "model/failing_share.hpp"

namespace gputopo::host_rules {

inline constexpr const char* ask_for_capture =
    "run 'gputopo check' on the node, or check a file from 'gputopo capture'";

/// A physical GPU or network card.
struct Device {
  PartId part = 0;
  std::string key;        ///< For a finding's id: `gpu3` or `mlx5_0`.
  std::string label;      ///< `GPU 3` or `NIC mlx5_0`.
  std::string likeness;   ///< The same for devices that should have the same link.
  std::vector<int> gpus;  ///< Its slices. Empty for a NIC.
  bool busy = false;
  bool beside_c2c = false;  ///< Its data takes another link to the CPU, so PCIe may be tiny.
  bool rdma = false;
  bool down = true;      ///< All of a NIC's ports are.
  double port_rate = 0;  ///< Of a NIC's fastest port, if that is known.
  bool hidden = false;   ///< Its host's PCI tree is not the real one.
  /// From the root port down to the device itself. Only a capture has it.
  std::vector<PciAddress> chain;

  bool is_gpu() const { return !gpus.empty(); }
};

/// What the rules share, and what they have found.
struct Context {
  const Topology& topology;
  const CaptureData* capture = nullptr;
  std::vector<Device> devices;
  bool guest = false;  ///< The source says that it is a virtual machine.
  std::vector<Finding> findings;

  /// A finding about the whole node.
  void say(std::string id, Status status, std::string message, std::string next_step = {});
  /// Keeps the gravest of the findings that share an id.
  void add(Finding finding);
  bool has_finding(std::string_view rule) const;
};

/// Such as `GPUs 0-3, NIC mlx5_0`.
std::string labels_of(const std::vector<const Device*>& devices);
/// The GPUs among them.
std::vector<int> gpus_among(const std::vector<const Device*>& devices);
/// `gen4 x16`
std::string mode_text(const PcieMode& mode);

/// Marks the devices of hosts whose tree is not the real one, so it comes first.
void check_tree_hidden(Context& context);
void check_captured_hops(Context& context);
void check_described_links(Context& context);
void check_acs(Context& context);
void check_iommu(Context& context);
void check_masks(Context& context);
void check_nccl_settings(Context& context);

}  // namespace gputopo::host_rules
