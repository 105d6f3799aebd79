#pragma once

#include <vector>

#include "gputopo/check.hpp"

namespace gputopo {

/// The rules of PCIe links, virtual machines, ACS, the IOMMU, masks and NCCL's settings.
std::vector<Finding> check_host(const NodeEvidence& node);

/// Whether the PCI tree of some host is a hypervisor's or a cloud vendor's invention.
bool hides_pci_tree(const NodeEvidence& node);

}  // namespace gputopo
