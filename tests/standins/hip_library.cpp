// A stand-in for libamdhip64.so, serving the GPUs in HIP_STANDIN_GPUS through ROCr's mask and then
// HIP's. HIP_STANDIN_INIT_STATUS makes hipInit fail. Each function must match AMD's header.

#include <hip/hip_runtime_api.h>

#include <cstdio>
#include <cstdlib>

#include "runtime_gpus.hpp"

namespace {

// HIP starts at the first call of any kind.
const std::vector<standin::RuntimeGpu>& hip_gpus() {
  using standin::OnRepeat;
  static const auto gpus = standin::masked(
      standin::masked(standin::listed_gpus("HIP_STANDIN_GPUS"), "ROCR_VISIBLE_DEVICES",
                      OnRepeat::stop),
      std::getenv("HIP_VISIBLE_DEVICES") ? "HIP_VISIBLE_DEVICES" : "CUDA_VISIBLE_DEVICES",
      OnRepeat::skip);
  return gpus;
}

bool is_hip_device(int device) { return device >= 0 && device < std::ssize(hip_gpus()); }

}  // namespace

hipError_t hipInit(unsigned /*flags*/) {
  return hipError_t(standin::forced_status("HIP_STANDIN_INIT_STATUS"));
}

const char* hipGetErrorName(hipError_t error) {
  return error == hipErrorOutOfMemory ? "hipErrorOutOfMemory" : "hipErrorUnknown";
}

hipError_t hipGetDeviceCount(int* count) {
  *count = static_cast<int>(hip_gpus().size());
  return *count > 0 ? hipSuccess : hipErrorNoDevice;
}

hipError_t hipDeviceGetUuid(hipUUID* uuid, hipDevice_t device) {
  if (!is_hip_device(device)) return hipErrorInvalidDevice;
  *uuid = {};
  hip_gpus()[device].uuid.copy(uuid->bytes, sizeof uuid->bytes, 4);
  return hipSuccess;
}

hipError_t hipDeviceGetPCIBusId(char* text, int length, int device) {
  if (!is_hip_device(device)) return hipErrorInvalidDevice;
  std::snprintf(text, length, "%s", hip_gpus()[device].bus_id.c_str());
  return hipSuccess;
}
