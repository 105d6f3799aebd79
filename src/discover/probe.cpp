#include "discover/probe.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <filesystem>

#include "base/collections.hpp"
#include "base/text.hpp"
#include "formats/capture/sysfs.hpp"
#include "formats/kfd/kfd.hpp"
#include "gputopo/error.hpp"
#include "gputopo/masks.hpp"

namespace gputopo {
namespace {

// Where the folder is missing, hwloc describes this machine without a word.
std::string copied_root() {
  const char* root = std::getenv("HWLOC_FSROOT");
  if (!root || *root == '\0') return "";
  std::error_code error;
  if (!std::filesystem::is_directory(std::filesystem::path(root) / "sys/devices/system", error)) {
    throw InputError(fmt::format(
        "HWLOC_FSROOT is {}, which holds no sys/devices/system; unset it or name a copied tree",
        in_quotes(root)));
  }
  const std::string path = std::filesystem::canonical(root, error);
  return path == "/" ? "" : path;
}

std::string host_name_under(const std::string& root, const FileSet& sysfs) {
  if (!root.empty()) return std::string(sysfs_text(sysfs, "/proc/sys/kernel/hostname"));
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

bool is_recorded_variable(std::string_view name) {
  constexpr std::array<std::string_view, 8> masks{"CUDA_VISIBLE_DEVICES",   "CUDA_DEVICE_ORDER",
                                                  "NVIDIA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
                                                  "HIP_VISIBLE_DEVICES",    "GPU_DEVICE_ORDINAL",
                                                  "HSA_ENABLE_SDMA",        "HSA_ENABLE_PEER_SDMA"};
  return name.starts_with("NCCL_") || name.starts_with("RCCL_") || has(masks, name) ||
         name == "SLURM_GPUS_ON_NODE";
}

}  // namespace

CaptureData probe_machine(Depth depth) {
  const std::string root = copied_root();
  CaptureData data;
  data.hwloc_xml = probe_hwloc();
  const std::string kfd = root + std::string(kfd_topology_folder);
  if (::access((kfd + "/nodes").c_str(), R_OK) == 0) data.kfd = read_kfd_files(kfd);
  data.sysfs = probe_sysfs(root, data.kfd, depth);
  data.host_name = host_name_under(root, data.sysfs);
  // NVML answers for this machine, whose GPUs do not belong in a copied tree that has none.
  if (root.empty() || has_nvidia_function(data.sysfs)) data.nvml = probe_nvml();
  if (depth == Depth::settings) {
    for (const auto& [name, value] : current_environment()) {
      if (is_recorded_variable(name)) data.environment[name] = printable(value);
    }
  }
  return data;
}

}  // namespace gputopo
