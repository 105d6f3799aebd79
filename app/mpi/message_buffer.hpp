#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "gputopo/measurement.hpp"
#include "runtime/runtime_library.hpp"

namespace gputopo::app {

/// Throws Unavailable unless this MPI says that it takes pointers to GPU memory.
void require_gpu_aware_mpi();

/// What a rank sends from and receives into, in host memory or on a GPU.
class MessageBuffer {
 public:
  /// `gpu` is the runtime's ordinal. Throws Unavailable if the memory cannot be had.
  MessageBuffer(std::size_t bytes, std::optional<int> gpu);
  MessageBuffer(const MessageBuffer&) = delete;
  MessageBuffer& operator=(const MessageBuffer&) = delete;
  ~MessageBuffer();

  void* data() { return device_ ? device_ : host_.data(); }
  /// Writes a pattern that differs with each seed.
  void fill(std::size_t bytes, unsigned seed);
  bool holds(std::size_t bytes, unsigned seed);

 private:
  std::vector<unsigned char> storage_;
  std::span<unsigned char> host_;  // on a page boundary, as in osu_bw
  std::optional<RuntimeLibrary> cuda_;
  std::optional<RuntimeLibrary> hip_;
  void* device_ = nullptr;
};

}  // namespace gputopo::app
