// A stand-in for libcuda.so.1, serving the GPUs in CUDA_STANDIN_GPUS through CUDA_VISIBLE_DEVICES.
// CUDA_STANDIN_INIT_STATUS makes cuInit fail. Each function must match NVIDIA's header.

#include <cuda.h>

#include <bit>
#include <cstdio>

#include "runtime_gpus.hpp"
#include "simulated_gpus.hpp"

namespace sim = standin::gpu;

// The driver still exports the first versions, which the header hides behind macros.
#undef cuEventElapsedTime
extern "C" decltype(cuEventElapsedTime_v2) cuEventElapsedTime;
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

// A context is the address of its GPU's entry.
int device_of(CUcontext context) {
  return static_cast<int>(reinterpret_cast<standin::RuntimeGpu*>(context) - cuda_gpus.data());
}

void* pointer_of(CUdeviceptr address) { return std::bit_cast<void*>(address); }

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

CUresult cuDriverGetVersion(int* version) {
  *version = 12040;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  std::snprintf(name, length, "NVIDIA stand-in");
  return check_cuda_device(device);
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  if (attribute != CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) return CUDA_ERROR_INVALID_VALUE;
  *value = 108;
  return check_cuda_device(device);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  if (const CUresult status = check_cuda_device(device)) return status;
  if (sim::has_fault("closed", device)) return CUDA_ERROR_DEVICE_UNAVAILABLE;
  *context = reinterpret_cast<CUcontext>(&cuda_gpus[device]);
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) { return check_cuda_device(device); }

CUresult cuCtxSetCurrent(CUcontext context) { return CUresult(sim::use(device_of(context))); }

CUresult cuDeviceCanAccessPeer(int* possible, CUdevice device, CUdevice peer) {
  return CUresult(sim::can_access_peer(possible, device, peer));
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
  return CUresult(sim::enable_peer(device_of(peer), flags));
}

CUresult cuCtxDisablePeerAccess(CUcontext peer) {
  return CUresult(sim::disable_peer(device_of(peer)));
}

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  return CUresult(sim::memory_info(free, total));
}

CUresult cuMemAlloc(CUdeviceptr* data, size_t bytes) {
  return CUresult(sim::allocate(reinterpret_cast<void**>(data), bytes));
}

CUresult cuMemFree(CUdeviceptr data) { return CUresult(sim::release(pointer_of(data), false)); }

CUresult cuMemHostAlloc(void** data, size_t bytes, unsigned flags) {
  return CUresult(sim::allocate_host(
      data, bytes, flags == (CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP)));
}

CUresult cuMemFreeHost(void* data) { return CUresult(sim::release(data, true)); }

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return CUresult(
      sim::create_stream(reinterpret_cast<void**>(stream), flags == CU_STREAM_NON_BLOCKING));
}

CUresult cuStreamSynchronize(CUstream stream) { return CUresult(sim::wait(stream)); }

CUresult cuStreamDestroy(CUstream stream) { return CUresult(sim::destroy_stream(stream)); }

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return CUresult(sim::create_event(reinterpret_cast<void**>(event), flags == CU_EVENT_DEFAULT));
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return CUresult(sim::record(event, stream));
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return CUresult(sim::elapsed(milliseconds, start, end));
}

CUresult cuEventDestroy(CUevent event) { return CUresult(sim::destroy_event(event)); }

CUresult cuMemsetD8Async(CUdeviceptr data, unsigned char value, size_t bytes, CUstream stream) {
  return CUresult(sim::fill(pointer_of(data), value, bytes, stream));
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return CUresult(sim::copy(pointer_of(to), pointer_of(from), bytes, stream));
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                           CUcontext from_context, size_t bytes, CUstream stream) {
  return CUresult(sim::copy_peer(pointer_of(to), device_of(to_context), pointer_of(from),
                                 device_of(from_context), bytes, stream));
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return CUresult(
      sim::load_module(reinterpret_cast<void**>(module), static_cast<const char*>(image)));
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return CUresult(sim::find_function(reinterpret_cast<void**>(function), module, name));
}

CUresult cuModuleUnload(CUmodule module) { return CUresult(sim::unload_module(module)); }

CUresult cuLaunchKernel(CUfunction function, unsigned blocks_x, unsigned blocks_y,
                        unsigned blocks_z, unsigned threads_x, unsigned threads_y,
                        unsigned threads_z, unsigned shared_bytes, CUstream stream,
                        void** arguments, void** extras) {
  if (blocks_y * blocks_z * threads_y * threads_z != 1 || shared_bytes != 0 || extras)
    return CUDA_ERROR_INVALID_VALUE;
  return CUresult(sim::launch(function, blocks_x, threads_x, stream, arguments));
}
