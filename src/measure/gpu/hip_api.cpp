#include <fmt/core.h>

#include <cstdlib>
#include <fstream>

#include "measure/gpu/gpu_api.hpp"
#include "measure/gpu/kernels.hpp"

namespace gputopo {
namespace {

constexpr GpuCalls hip_calls = {.device_name = "hipDeviceGetName",
                                .can_access_peer = "hipDeviceCanAccessPeer",
                                .memory_info = "hipMemGetInfo",
                                .allocate = "hipMalloc",
                                .free = "hipFree",
                                .allocate_host = "hipHostMalloc",
                                .free_host = "hipHostFree",
                                .create_stream = "hipStreamCreateWithFlags",
                                .wait_for_stream = "hipStreamSynchronize",
                                .destroy_stream = "hipStreamDestroy",
                                .create_event = "hipEventCreateWithFlags",
                                .record_event = "hipEventRecord",
                                .elapsed_time = "hipEventElapsedTime",
                                .destroy_event = "hipEventDestroy",
                                .load_module = "hipModuleLoadData",
                                .find_function = "hipModuleGetFunction",
                                .unload_module = "hipModuleUnload",
                                .launch = "hipModuleLaunchKernel"};
constexpr int hip_multiprocessor_count = 63;
constexpr int hip_direction_from_addresses = 4;

class HipApi : public GpuApi {
 public:
  explicit HipApi(RuntimeLibrary hip) : GpuApi(std::move(hip), hip_calls) {}

  std::vector<RuntimeDevice> devices() const override { return hip_devices(library); }

  std::map<std::string, std::string> software() const override {
    std::map<std::string, std::string> found = {{"hip", hip_version(library).str()}};
    // Only AMD's packaged driver has a version; the kernel's own has none.
    if (std::string driver; std::ifstream("/sys/module/amdgpu/version") >> driver) {
      found["driver"] = driver;
    }
    for (const char* name : {"HSA_ENABLE_SDMA", "HSA_ENABLE_PEER_SDMA"}) {
      const char* value = std::getenv(name);
      found[name] = value ? value : "unset";
    }
    return found;
  }

  int handle_of(int device) const override { return device; }

  int multiprocessors(int device) const override {
    int count = 0;
    library.call("hipDeviceGetAttribute", &count, hip_multiprocessor_count, device);
    return count;
  }

  void open(int /*device*/) override {}
  void use(int device) const override { library.call("hipSetDevice", device); }

  int enable_peer(int peer) const override {
    return library.status_of("hipDeviceEnablePeerAccess", peer, 0U);
  }

  int disable_peer(int peer) const override {
    return library.status_of("hipDeviceDisablePeerAccess", peer);
  }

  void queue_clear(std::byte* data, std::size_t bytes, void* stream) const override {
    library.call("hipMemsetAsync", data, 0, bytes, stream);
  }

  void queue_copy(GpuSpan to, GpuSpan from, std::size_t bytes, void* stream) const override {
    if (to.device == from.device || to.device == CopyTest::host || from.device == CopyTest::host) {
      library.call("hipMemcpyAsync", to.data, from.data, bytes, hip_direction_from_addresses,
                   stream);
    } else {
      library.call("hipMemcpyPeerAsync", to.data, to.device, from.data, from.device, bytes, stream);
    }
  }

  std::string kernel_image() const override { return compile_hip(library, hip_kernel_text); }
};

}  // namespace

std::unique_ptr<Backend> open_hip_backend() {
  auto hip = start_hip();
  return hip ? gpu_backend_over(std::make_unique<HipApi>(std::move(*hip))) : nullptr;
}

}  // namespace gputopo
