#include "model/hidden_gpus.hpp"

#include "gputopo/error.hpp"

namespace gputopo {
namespace {

constexpr std::string_view tie_words = ", tied to CPUs ";

}  // namespace

std::optional<HiddenGpu> hidden_gpu_of(const Observation& seen) {
  if (seen.sign != Sign::gpu_hidden) return std::nullopt;
  const std::string_view detail = seen.detail;
  const auto tie = detail.find(tie_words);
  const auto address = PciAddress::parse(detail.substr(0, tie));
  if (!address) return std::nullopt;
  HiddenGpu gpu{*address, seen.other ? seen.other : seen.part, {}};
  if (tie == std::string_view::npos) return gpu;
  try {
    gpu.tied_cpus = CpuSet::parse(detail.substr(tie + tie_words.size()));
  } catch (const InputError&) {
    return std::nullopt;  // A topology file may hold any text here.
  }
  return gpu;
}

void record_place(const HiddenGpu& gpu, Observation& seen) {
  seen.other = gpu.parent;
  seen.detail = gpu.bus_id.str();
  if (!gpu.tied_cpus.empty()) seen.detail += std::string(tie_words) + gpu.tied_cpus.str();
}

}  // namespace gputopo
