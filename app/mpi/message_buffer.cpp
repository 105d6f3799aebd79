#include "message_buffer.hpp"

#include <dlfcn.h>

#include <cstdint>
#include <cstdlib>

#include "runtime/runtimes.hpp"

namespace gputopo::app {
namespace {

constexpr std::size_t page_bytes = 4096;

unsigned char pattern_byte(std::size_t at, unsigned seed) {
  return static_cast<unsigned char>((at * 0x9e3779b97f4a7c15U >> 56) + seed);
}

}  // namespace

void require_gpu_aware_mpi() {
  const bool cuda = start_cuda().has_value();
  const auto says_yes = [](const char* symbol) {
    auto* query = reinterpret_cast<int (*)()>(::dlsym(RTLD_DEFAULT, symbol));
    return query && query() == 1;
  };
  const auto is_on = [](const char* name) {
    const char* value = std::getenv(name);
    return value && std::string_view(value) == "1";
  };
  // Cray's MPICH and MVAPICH have no query, and are switched on by a variable.
  if (is_on("MPICH_GPU_SUPPORT_ENABLED") || is_on(cuda ? "MV2_USE_CUDA" : "MV2_USE_ROCM")) return;
  if (cuda ? says_yes("MPIX_Query_cuda_support")
           : says_yes("MPIX_Query_rocm_support") || says_yes("MPIX_Query_hip_support")) {
    return;
  }
  throw Unavailable("this MPI is not GPU-aware; build with one that is, or use --buffers host");
}

MessageBuffer::MessageBuffer(std::size_t bytes, std::optional<int> gpu)
    : storage_(bytes + page_bytes) {
  const auto past_boundary = reinterpret_cast<std::uintptr_t>(storage_.data()) % page_bytes;
  host_ = std::span(storage_).subspan(page_bytes - past_boundary, bytes);
  if (!gpu) return;
  if ((cuda_ = start_cuda())) {
    int device = 0;
    void* context = nullptr;
    cuda_->call("cuDeviceGet", &device, *gpu);
    cuda_->call("cuDevicePrimaryCtxRetain", &context, device);
    cuda_->call("cuCtxSetCurrent", context);
    cuda_->call("cuMemAlloc_v2", &device_, bytes);
  } else if ((hip_ = start_hip())) {
    hip_->call("hipSetDevice", *gpu);
    hip_->call("hipMalloc", &device_, bytes);
  } else {
    throw Unavailable("neither CUDA nor HIP shows a GPU; use --buffers host");
  }
}

MessageBuffer::~MessageBuffer() {
  try {
    if (cuda_) cuda_->call("cuMemFree_v2", device_);
    if (hip_) hip_->call("hipFree", device_);
  } catch (const Unavailable&) {
    return;  // the end of the process frees it
  }
}

void MessageBuffer::fill(std::size_t bytes, unsigned seed) {
  for (std::size_t at = 0; at < bytes; ++at) host_[at] = pattern_byte(at, seed);
  // A copy from pageable memory may return before it has arrived.
  if (cuda_) {
    cuda_->call("cuMemcpyHtoD_v2", device_, host_.data(), bytes);
    cuda_->call("cuCtxSynchronize");
  } else if (hip_) {
    hip_->call("hipMemcpyHtoD", device_, host_.data(), bytes);
    hip_->call("hipDeviceSynchronize");
  }
}

bool MessageBuffer::holds(std::size_t bytes, unsigned seed) {
  if (cuda_) cuda_->call("cuMemcpyDtoH_v2", host_.data(), device_, bytes);
  if (hip_) hip_->call("hipMemcpyDtoH", host_.data(), device_, bytes);
  for (std::size_t at = 0; at < bytes; ++at) {
    if (host_[at] != pattern_byte(at, seed)) return false;
  }
  return true;
}

}  // namespace gputopo::app
