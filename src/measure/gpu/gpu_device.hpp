#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>

#include "measure/gpu/gpu_api.hpp"

namespace gputopo {

/// Something of the driver's, with the call that gives it back.
using GpuHandle = std::unique_ptr<void, std::function<void(void*)>>;

/// Things kept from test to test, since freeing them waits for the whole GPU, hung copies included.
/// A test that hangs never returns what it took, so no other test meets it.
template <typename Thing>
class Shelf {
 public:
  /// Takes the latest idle thing that fits, or makes one. It returns when its last holder ends.
  template <typename Fits, typename Make>
  std::shared_ptr<Thing> lend(Fits fits, Make make) {
    const auto held = std::make_shared<std::list<Thing>>();
    {
      const std::lock_guard lock(mutex_);
      const auto found = std::find_if(idle_.begin(), idle_.end(), fits);
      if (found != idle_.end()) held->splice(held->end(), idle_, found);
    }
    if (held->empty()) held->push_back(make());
    return {&held->front(), [this, held](Thing*) {
              const std::lock_guard lock(mutex_);
              idle_.splice(idle_.begin(), *held);
            }};
  }

  void free_idle() {
    std::list<Thing> freed_once_unlocked;
    const std::lock_guard lock(mutex_);
    freed_once_unlocked.swap(idle_);
  }

 private:
  std::mutex mutex_;
  std::list<Thing> idle_;
};

struct GpuBuffer {
  GpuHandle memory;
  std::size_t capacity = 0;
  int device = CopyTest::host;
  bool maybe_far = false;  ///< Host memory that could not be placed near its GPU.

  GpuSpan span(std::size_t offset = 0) const {
    return {static_cast<std::byte*>(memory.get()) + offset, device};
  }
};

/// A stream, with the events that time it.
struct GpuLane {
  GpuHandle stream;
  GpuHandle start;
  GpuHandle end;
};

/// One GPU, with what tests borrow from it. Any thread may call it. Calls throw Unavailable.
class GpuDevice {
 public:
  /// A GPU that does not open says why in `failure`, and takes no other call but `describe`.
  GpuDevice(GpuApi& api, int ordinal, const RuntimeDevice& identity);

  int ordinal() const { return identity_.index; }
  const std::string& failure() const { return failure_; }
  /// Empty if kernels run.
  const std::string& kernel_failure() const { return kernel_failure_; }
  BackendDevice describe() const;

  std::shared_ptr<GpuBuffer> lend_memory(std::size_t bytes);
  std::shared_ptr<GpuBuffer> lend_host_memory(std::size_t bytes);
  std::shared_ptr<GpuLane> lend_lane();

  void queue_clear(const GpuLane& lane, GpuSpan span, std::size_t bytes) const;
  void queue_copy(const GpuLane& lane, GpuSpan to, GpuSpan from, std::size_t bytes) const;
  void queue_kernel_copy(const GpuLane& lane, GpuSpan to, GpuSpan from, std::size_t bytes) const;
  void queue_gate(const GpuLane& lane, std::uint32_t* flag) const;
  void queue_event(const GpuLane& lane, const GpuHandle& event) const;
  void wait(const GpuLane& lane) const;
  /// From the lane's start to its end, once it has been waited for.
  double seconds(const GpuLane& lane) const;

 private:
  const RuntimeLibrary& current() const;
  GpuHandle owned(void* handle, const char* release) const;
  GpuHandle create(const char* call, unsigned flags, const char* release) const;
  void load_kernels();
  void launch(const GpuLane& lane, void* kernel, unsigned blocks, unsigned threads,
              void** arguments) const;
  std::optional<GpuBuffer> allocate(std::size_t bytes, bool on_host) const;
  std::shared_ptr<GpuBuffer> lend_buffer(std::size_t bytes, bool on_host);

  const GpuApi& api_;
  End identity_;
  std::string failure_;
  std::string kernel_failure_;
  std::size_t multiprocessors_ = 1;
  std::string image_;  // HIP may read it for as long as the module lives.
  GpuHandle module_;
  void* gate_kernel_ = nullptr;
  void* copy_kernel_ = nullptr;
  Shelf<GpuBuffer> memory_;
  Shelf<GpuBuffer> host_memory_;
  Shelf<GpuLane> lanes_;
};

}  // namespace gputopo
