#pragma once

#include <array>
#include <cstdlib>
#include <string>
#include <string_view>

#include "base/collections.hpp"
#include "base/text.hpp"

/// The settings of NCCL and RCCL that turn fast paths off.
namespace gputopo::diagnose {

/// `nvlink` and `between_hosts` stand for refinements that a log's channels do not show.
enum class FastPath { peer, shared_memory, rdma, gdr, nvlink, between_hosts };

struct SlowSetting {
  std::string_view name;
  FastPath path;
  std::string_view values;  ///< In lower case; `on` is any number but 0.
  std::string_view effect;
};

inline constexpr std::array<SlowSetting, 14> slow_settings{{
    {"NCCL_P2P_DISABLE", FastPath::peer, "on",
     "turns off direct copies between GPUs, NVLink and xGMI included"},
    {"NCCL_P2P_LEVEL", FastPath::peer, "0 loc",
     "turns off direct copies between GPUs, NVLink and xGMI included"},
    {"NCCL_SHM_DISABLE", FastPath::shared_memory, "on",
     "sends GPUs with no peer access through the network"},
    {"NCCL_IB_DISABLE", FastPath::rdma, "on", "replaces InfiniBand and RoCE with TCP sockets"},
    {"NCCL_NET", FastPath::rdma, "socket", "replaces RDMA with TCP sockets"},
    {"NCCL_NET_PLUGIN", FastPath::rdma, "none",
     "turns off the network plugin that EFA and Slingshot need"},
    {"NCCL_NET_GDR_LEVEL", FastPath::gdr, "0 loc", "turns off GPUDirect RDMA"},
    {"NCCL_IB_GDR_LEVEL", FastPath::gdr, "0 loc", "turns off GPUDirect RDMA"},
    {"NCCL_IB_CUDA_SUPPORT", FastPath::gdr, "0", "turns off GPUDirect RDMA in older releases"},
    {"NCCL_NET_GDR_READ", FastPath::between_hosts, "0", "stages what a GPU sends in host memory"},
    {"NCCL_NVLS_ENABLE", FastPath::nvlink, "0", "turns off reductions inside NVSwitches"},
    {"NCCL_MNNVL_ENABLE", FastPath::between_hosts, "0", "turns off NVLink between nodes"},
    {"NCCL_NVB_DISABLE", FastPath::nvlink, "on", "turns off NVLink relays through another GPU"},
    {"NCCL_PXN_DISABLE", FastPath::between_hosts, "on",
     "keeps a GPU from sending through another GPU's NIC"},
}};

inline bool turns_off(const SlowSetting& setting, const std::string& value) {
  char* end = nullptr;
  const auto number = std::strtoll(value.c_str(), &end, 0);  // NCCL ignores what follows a number
  const bool numeric = end != value.c_str();
  if (setting.values == "on") return numeric && number != 0;
  return has(split_words(setting.values), numeric ? std::to_string(number) : lower(trim(value)));
}

}  // namespace gputopo::diagnose
