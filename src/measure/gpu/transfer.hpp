#pragma once

#include "measure/gpu/gpu_device.hpp"

namespace gputopo {

/// One direction of a test: a source that holds a pattern, and a target that starts cleared. The
/// sender drives the copies, or the receiver where the sender is the host.
class GpuTransfer {
 public:
  /// A null end is the host. Each seed gives another pattern.
  GpuTransfer(GpuDevice* from, GpuDevice* to, std::size_t bytes, bool by_kernel,
              std::uint64_t seed);
  /// Waits for what is queued, so that no buffer is reused while a copy still writes to it.
  ~GpuTransfer();
  GpuTransfer(const GpuTransfer&) = delete;
  GpuTransfer& operator=(const GpuTransfer&) = delete;

  GpuDevice& driver() const { return *driver_.gpu; }
  bool host_maybe_far() const { return source_.buffer->maybe_far || target_.buffer->maybe_far; }

  void prepare() const;
  void queue_gate(std::uint32_t* flag) const { driver().queue_gate(*driver_.lane, flag); }
  void queue_copies(int count) const;
  void queue_timed_copies(int count) const;
  void wait() const { driver().wait(*driver_.lane); }
  /// Of all the last timed copies, once they have been waited for.
  double seconds() const { return driver().seconds(*driver_.lane); }
  /// Says how the target differs from the pattern. Empty if it does not.
  std::string damage() const;

 private:
  /// A GPU's buffer is written and read by that GPU, never over the link under test.
  struct Side {
    GpuDevice* gpu = nullptr;
    std::shared_ptr<GpuBuffer> buffer;
    std::shared_ptr<GpuBuffer> window;  ///< Host memory through which the pattern passes.
    std::shared_ptr<GpuLane> lane;
  };

  Side side_on(GpuDevice* gpu, GpuDevice* other) const;
  std::string damage_in(const Side& side) const;

  std::size_t bytes_;
  bool by_kernel_;
  std::uint64_t seed_;
  Side source_;
  Side target_;
  const Side& driver_;
};

}  // namespace gputopo
