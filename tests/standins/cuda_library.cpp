// A stand-in for libcuda.so.1, serving the GPUs in CUDA_STANDIN_GPUS through CUDA_VISIBLE_DEVICES.
// CUDA_STANDIN_INIT_STATUS makes cuInit fail. Each function must match NVIDIA's header.

#include <cuda.h>

#include <cstdio>

#include "runtime_gpus.hpp"

// The driver still exports the first version, which the header hides behind a macro.
#undef cuDeviceGetUuid
extern "C" decltype(cuDeviceGetUuid_v2) cuDeviceGetUuid;

namespace {

std::vector<standin::RuntimeGpu> cuda_gpus;

CUresult check_cuda_device(CUdevice device) {
  if (cuda_gpus.empty()) return CUDA_ERROR_NOT_INITIALIZED;
  return device >= 0 && device < std::ssize(cuda_gpus) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult give_cuda_uuid(std::string text, CUuuid* uuid) {
  *uuid = {};
  std::erase(text.erase(0, 4), '-');
  for (std::size_t at = 0; at < sizeof uuid->bytes && 2 * at < text.size(); ++at) {
    uuid->bytes[at] = static_cast<char>(std::stoi(text.substr(2 * at, 2), nullptr, 16));
  }
  return CUDA_SUCCESS;
}

}  // namespace

CUresult cuInit(unsigned /*flags*/) {
  if (const int status = standin::forced_status("CUDA_STANDIN_INIT_STATUS"))
    return CUresult(status);
  if (cuda_gpus.empty()) {
    cuda_gpus = standin::masked(standin::listed_gpus("CUDA_STANDIN_GPUS"), "CUDA_VISIBLE_DEVICES",
                                standin::OnRepeat::show_none);
  }
  return cuda_gpus.empty() ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char** name) {
  *name =
      error == CUDA_ERROR_SYSTEM_DRIVER_MISMATCH ? "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH" : nullptr;
  return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGetCount(int* count) {
  *count = static_cast<int>(cuda_gpus.size());
  return check_cuda_device(0);
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  *device = ordinal;
  return check_cuda_device(ordinal);
}

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device) {
  if (const CUresult status = check_cuda_device(device)) return status;
  const standin::RuntimeGpu& gpu = cuda_gpus[device];
  return give_cuda_uuid(gpu.parent_uuid.empty() ? gpu.uuid : gpu.parent_uuid, uuid);
}

CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice device) {
  if (const CUresult status = check_cuda_device(device)) return status;
  return give_cuda_uuid(cuda_gpus[device].uuid, uuid);
}

CUresult cuDeviceGetPCIBusId(char* text, int length, CUdevice device) {
  if (const CUresult status = check_cuda_device(device)) return status;
  std::snprintf(text, length, "%s", cuda_gpus[device].bus_id.c_str());
  return CUDA_SUCCESS;
}
