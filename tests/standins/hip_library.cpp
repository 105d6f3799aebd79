// A stand-in for libamdhip64.so, serving the GPUs in HIP_STANDIN_GPUS through ROCr's mask and then
// HIP's. HIP_STANDIN_INIT_STATUS makes hipInit fail. Each function must match AMD's header.

#include <hip/hip_runtime_api.h>

#include <cstdio>
#include <cstdlib>

#include "runtime_gpus.hpp"
#include "simulated_gpus.hpp"

namespace sim = standin::gpu;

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

hipError_t hipRuntimeGetVersion(int* version) {
  *version = 70051831;
  return hipSuccess;
}

hipError_t hipDeviceGetName(char* name, int length, hipDevice_t device) {
  std::snprintf(name, length, "AMD stand-in");
  return is_hip_device(device) ? hipSuccess : hipErrorInvalidDevice;
}

hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int device) {
  if (attribute != hipDeviceAttributeMultiprocessorCount) return hipErrorInvalidValue;
  *value = 104;
  return is_hip_device(device) ? hipSuccess : hipErrorInvalidDevice;
}

hipError_t hipSetDevice(int device) {
  return is_hip_device(device) ? hipError_t(sim::use(device)) : hipErrorInvalidDevice;
}

hipError_t hipDeviceCanAccessPeer(int* possible, int device, int peer) {
  return hipError_t(sim::can_access_peer(possible, device, peer));
}

hipError_t hipDeviceEnablePeerAccess(int peer, unsigned flags) {
  return hipError_t(sim::enable_peer(peer, flags));
}

hipError_t hipDeviceDisablePeerAccess(int peer) { return hipError_t(sim::disable_peer(peer)); }

hipError_t hipMemGetInfo(size_t* free, size_t* total) {
  return hipError_t(sim::memory_info(free, total));
}

hipError_t hipMalloc(void** data, size_t bytes) { return hipError_t(sim::allocate(data, bytes)); }

hipError_t hipFree(void* data) { return hipError_t(sim::release(data, false)); }

hipError_t hipHostMalloc(void** data, size_t bytes, unsigned flags) {
  return hipError_t(
      sim::allocate_host(data, bytes, flags == (hipHostMallocPortable | hipHostMallocMapped)));
}

hipError_t hipHostFree(void* data) { return hipError_t(sim::release(data, true)); }

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags) {
  return hipError_t(
      sim::create_stream(reinterpret_cast<void**>(stream), flags == hipStreamNonBlocking));
}

hipError_t hipStreamSynchronize(hipStream_t stream) { return hipError_t(sim::wait(stream)); }

hipError_t hipStreamDestroy(hipStream_t stream) { return hipError_t(sim::destroy_stream(stream)); }

hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned flags) {
  return hipError_t(sim::create_event(reinterpret_cast<void**>(event), flags == hipEventDefault));
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
  return hipError_t(sim::record(event, stream));
}

hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t end) {
  return hipError_t(sim::elapsed(milliseconds, start, end));
}

hipError_t hipEventDestroy(hipEvent_t event) { return hipError_t(sim::destroy_event(event)); }

hipError_t hipMemsetAsync(void* data, int value, size_t bytes, hipStream_t stream) {
  return hipError_t(sim::fill(data, value, bytes, stream));
}

hipError_t hipMemcpyAsync(void* to, const void* from, size_t bytes, hipMemcpyKind kind,
                          hipStream_t stream) {
  if (kind != hipMemcpyDefault) return hipErrorInvalidMemcpyDirection;
  return hipError_t(sim::copy(to, from, bytes, stream));
}

hipError_t hipMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device,
                              size_t bytes, hipStream_t stream) {
  return hipError_t(sim::copy_peer(to, to_device, from, from_device, bytes, stream));
}

hipError_t hipModuleLoadData(hipModule_t* module, const void* image) {
  return hipError_t(
      sim::load_module(reinterpret_cast<void**>(module), static_cast<const char*>(image)));
}

hipError_t hipModuleGetFunction(hipFunction_t* function, hipModule_t module, const char* name) {
  return hipError_t(sim::find_function(reinterpret_cast<void**>(function), module, name));
}

hipError_t hipModuleUnload(hipModule_t module) { return hipError_t(sim::unload_module(module)); }

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned blocks_x, unsigned blocks_y,
                                 unsigned blocks_z, unsigned threads_x, unsigned threads_y,
                                 unsigned threads_z, unsigned shared_bytes, hipStream_t stream,
                                 void** arguments, void** extras) {
  if (blocks_y * blocks_z * threads_y * threads_z != 1 || shared_bytes != 0 || extras)
    return hipErrorInvalidValue;
  return hipError_t(sim::launch(function, blocks_x, threads_x, stream, arguments));
}
