#include "measure/gpu/near_gpu.hpp"

#include <cstdlib>
#include <fstream>

#include "gputopo/cpu_set.hpp"

namespace gputopo {
namespace {

// Linux refuses a mask narrower than its own, which has at most 8192 CPUs.
constexpr std::size_t mask_parts = 8192 / CPU_SETSIZE;
constexpr std::size_t mask_bytes = mask_parts * sizeof(cpu_set_t);

std::optional<CpuSet> cpus_beside(const PciAddress& gpu) {
  const char* root = std::getenv("HWLOC_FSROOT");
  std::string list;
  std::ifstream(std::string(root ? root : "") + "/sys/bus/pci/devices/" + gpu.str() +
                "/local_cpulist") >>
      list;
  if (list.empty()) return std::nullopt;
  return CpuSet::parse(list);
}

}  // namespace

NearGpu::NearGpu(const std::optional<PciAddress>& gpu) {
  const auto cpus = gpu ? cpus_beside(*gpu) : std::nullopt;
  if (!cpus) return;
  std::vector<cpu_set_t> before(mask_parts);
  std::vector<cpu_set_t> wanted(mask_parts);
  for (const int cpu : *cpus) CPU_SET_S(cpu, mask_bytes, wanted.data());
  refused_ = sched_getaffinity(0, mask_bytes, before.data()) != 0 ||
             sched_setaffinity(0, mask_bytes, wanted.data()) != 0;
  if (!refused_) before_ = std::move(before);
}

NearGpu::~NearGpu() {
  if (!before_.empty()) sched_setaffinity(0, mask_bytes, before_.data());
}

}  // namespace gputopo
