#include <fmt/core.h>

#include <fstream>

#include "measure/gpu/gpu_api.hpp"
#include "measure/gpu/kernels.hpp"

namespace gputopo {
namespace {

// cuEventElapsedTime_v2, which the header now selects, is only in drivers from 12.8 on.
constexpr GpuCalls cuda_calls = {.device_name = "cuDeviceGetName",
                                 .can_access_peer = "cuDeviceCanAccessPeer",
                                 .memory_info = "cuMemGetInfo_v2",
                                 .allocate = "cuMemAlloc_v2",
                                 .free = "cuMemFree_v2",
                                 .allocate_host = "cuMemHostAlloc",
                                 .free_host = "cuMemFreeHost",
                                 .create_stream = "cuStreamCreate",
                                 .wait_for_stream = "cuStreamSynchronize",
                                 .destroy_stream = "cuStreamDestroy_v2",
                                 .create_event = "cuEventCreate",
                                 .record_event = "cuEventRecord",
                                 .elapsed_time = "cuEventElapsedTime",
                                 .destroy_event = "cuEventDestroy_v2",
                                 .load_module = "cuModuleLoadData",
                                 .find_function = "cuModuleGetFunction",
                                 .unload_module = "cuModuleUnload",
                                 .launch = "cuLaunchKernel"};
constexpr int cuda_multiprocessor_count = 16;

class CudaApi : public GpuApi {
 public:
  explicit CudaApi(RuntimeLibrary cuda) : GpuApi(std::move(cuda), cuda_calls) {}

  ~CudaApi() override {
    for (const auto& [device, context] : contexts_) {
      library.attempt("cuDevicePrimaryCtxRelease_v2", context.owner);
    }
  }

  std::vector<RuntimeDevice> devices() const override { return cuda_devices(library); }

  std::map<std::string, std::string> software() const override {
    int version = 0;
    library.call("cuDriverGetVersion", &version);
    std::map<std::string, std::string> found = {
        {"cuda", fmt::format("{}.{}", version / 1000, version % 1000 / 10)}};
    if (std::string driver; std::ifstream("/sys/module/nvidia/version") >> driver) {
      found["driver"] = driver;
    }
    return found;
  }

  int handle_of(int device) const override {
    int handle = 0;
    library.call("cuDeviceGet", &handle, device);
    return handle;
  }

  int multiprocessors(int device) const override {
    int count = 0;
    library.call("cuDeviceGetAttribute", &count, cuda_multiprocessor_count, handle_of(device));
    return count;
  }

  void open(int device) override {
    Context context{.owner = handle_of(device)};
    library.call("cuDevicePrimaryCtxRetain", &context.handle, context.owner);
    contexts_[device] = context;
  }

  void use(int device) const override { library.call("cuCtxSetCurrent", context_of(device)); }

  int enable_peer(int peer) const override {
    return library.status_of("cuCtxEnablePeerAccess", context_of(peer), 0U);
  }

  int disable_peer(int peer) const override {
    return library.status_of("cuCtxDisablePeerAccess", context_of(peer));
  }

  void queue_clear(std::byte* data, std::size_t bytes, void* stream) const override {
    library.call("cuMemsetD8Async", data, static_cast<unsigned char>(0), bytes, stream);
  }

  void queue_copy(GpuSpan to, GpuSpan from, std::size_t bytes, void* stream) const override {
    if (to.device == from.device || to.device == CopyTest::host || from.device == CopyTest::host) {
      library.call("cuMemcpyAsync", to.data, from.data, bytes, stream);
    } else {
      library.call("cuMemcpyPeerAsync", to.data, context_of(to.device), from.data,
                   context_of(from.device), bytes, stream);
    }
  }

  std::string kernel_image() const override { return cuda_kernel_text; }

 private:
  struct Context {
    int owner = 0;
    void* handle = nullptr;
  };

  void* context_of(int device) const { return contexts_.at(device).handle; }

  std::map<int, Context> contexts_;
};

}  // namespace

std::unique_ptr<Backend> open_cuda_backend() {
  auto cuda = start_cuda();
  return cuda ? gpu_backend_over(std::make_unique<CudaApi>(std::move(*cuda))) : nullptr;
}

}  // namespace gputopo
