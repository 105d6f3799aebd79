#include "plan/predict/generations.hpp"

#include "base/text.hpp"

namespace gputopo {
namespace {

// Where each efficiency comes from. The rows and sweeps are those of docs/predictions.md.
// - NVLink 1 and 2: the sweeps. 3: the A100 rows. 4: the H100, H200 and GH200 rows. 5: the B200's.
// - xGMI: RCCL's planning rates, 24 of 46 before CDNA 2 and 36 of 50 on it. CDNA 3: the sweeps,
//   starting from the MI300X row. CDNA 4: the MI355X row.
// - PCIe: between NCCL's planning rate (0.76) and host copies (0.85).
// - The network: the two-node A100 row from OCI, and the four-node B200 row.
// - Links between CPUs, and those of another kind: assumptions.
// clang-format off
constexpr LinkGeneration
  nvlink_1_2  {"NVLink 1 and 2",         0.86, 0,    true},
  nvlink_3    {"NVLink 3",               0.76, 0,    true},
  nvlink_4    {"NVLink 4",               0.79, 0.69, true},
  nvlink_5    {"NVLink 5",               0.76, 0.60, true},
  xgmi_early  {"xGMI before CDNA 2",     0.52, 0,    false},
  xgmi_cdna_2 {"xGMI of CDNA 2",         0.72, 0,    false},
  xgmi_cdna_3 {"xGMI of CDNA 3",         0.71, 0,    true},
  xgmi_cdna_4 {"xGMI of CDNA 4",         0.76, 0,    true},
  pcie_link   {"PCIe",                   0.80, 0,    false},
  socket_link {"links between CPUs",     0.50, 0,    false},
  nic_port    {"the network",            0.96, 0,    true},
  other_link  {"links of another kind",  0.76, 0,    false};
// clang-format on

const LinkGeneration& nvlink_of(std::string_view arch) {
  if (!arch.starts_with("sm_")) return other_link;
  arch.remove_prefix(3);
  const auto sm = parse_int(arch.substr(0, arch.find_first_not_of("0123456789")));
  if (!sm) return other_link;
  if (*sm < 80) return nvlink_1_2;
  if (*sm < 90) return nvlink_3;
  return *sm < 100 ? nvlink_4 : nvlink_5;
}

const LinkGeneration& xgmi_of(std::string_view arch) {
  if (arch.starts_with("gfx95")) return xgmi_cdna_4;
  if (arch.starts_with("gfx94")) return xgmi_cdna_3;
  if (arch.starts_with("gfx90a")) return xgmi_cdna_2;
  return arch.starts_with("gfx90") ? xgmi_early : other_link;
}

}  // namespace

const LinkGeneration& generation_of(LinkKind kind, const Gpu& gpu) {
  if (kind == LinkKind::nvlink) return nvlink_of(gpu.arch);
  if (kind == LinkKind::xgmi) return xgmi_of(gpu.arch);
  if (kind == LinkKind::pcie) return pcie_link;
  return kind == LinkKind::socket ? socket_link : other_link;
}

const LinkGeneration& network_generation() { return nic_port; }

}  // namespace gputopo
