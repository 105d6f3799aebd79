#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "measure/backend.hpp"
#include "runtime/runtimes.hpp"

namespace gputopo {

/// Memory on a GPU, or pinned memory on the host. One address serves the host and every GPU, and
/// it is passed as a pointer also where CUDA declares a 64-bit integer.
struct GpuSpan {
  std::byte* data = nullptr;
  int device = CopyTest::host;
};

/// The calls that CUDA and HIP declare alike but for the name.
struct GpuCalls {
  const char* device_name;
  const char* can_access_peer;
  const char* memory_info;
  const char* allocate;
  const char* free;
  const char* allocate_host;
  const char* free_host;
  const char* create_stream;
  const char* wait_for_stream;
  const char* destroy_stream;
  const char* create_event;
  const char* record_event;
  const char* elapsed_time;
  const char* destroy_event;
  const char* load_module;
  const char* find_function;
  const char* unload_module;
  const char* launch;
};

/// The little in which the vendors differ. Devices are ordinals. Calls act on the device that this
/// thread last chose with `use`, and throw Unavailable unless they give a status.
class GpuApi {
 public:
  static constexpr int out_of_memory = 2;
  static constexpr int peer_unsupported = 217;
  static constexpr int peer_already_enabled = 704;
  static constexpr int too_many_peers = 711;

  GpuApi(RuntimeLibrary runtime, const GpuCalls& names)
      : library(std::move(runtime)), calls(names) {}
  virtual ~GpuApi() = default;

  virtual std::vector<RuntimeDevice> devices() const = 0;
  virtual std::map<std::string, std::string> software() const = 0;
  /// What the vendor's queries take for a device.
  virtual int handle_of(int device) const = 0;
  virtual int multiprocessors(int device) const = 0;
  /// Comes once for a device, before all that follow, and before any other thread starts.
  virtual void open(int device) = 0;
  virtual void use(int device) const = 0;
  virtual int enable_peer(int peer) const = 0;
  virtual int disable_peer(int peer) const = 0;
  virtual void queue_clear(std::byte* data, std::size_t bytes, void* stream) const = 0;
  virtual void queue_copy(GpuSpan to, GpuSpan from, std::size_t bytes, void* stream) const = 0;
  /// The module of kernels.hpp, in a form that the device in use loads.
  virtual std::string kernel_image() const = 0;

  const RuntimeLibrary library;
  const GpuCalls calls;
};

/// Gives nothing if there is no GPU.
std::unique_ptr<Backend> gpu_backend_over(std::unique_ptr<GpuApi> api);

}  // namespace gputopo
