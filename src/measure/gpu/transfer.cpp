#include "measure/gpu/transfer.hpp"

#include <fmt/core.h>

#include <cstring>

namespace gputopo {
namespace {

constexpr std::size_t window_bytes = std::size_t{4} << 20;

// Each word differs from all others, so bytes that land in the wrong place show. Every buffer has
// room for whole words. The first byte is never 0, so that a lost copy of one byte shows too.
void write_gpu_pattern(std::byte* data, std::size_t offset, std::size_t bytes, std::uint64_t seed) {
  for (std::size_t at = 0; at < bytes; at += sizeof(std::uint64_t)) {
    std::uint64_t word = ((seed << 40) + offset + at) * 0x9e3779b97f4a7c15U;
    word ^= word >> 32;
    word ^= word >> 16;
    word ^= word >> 8;
    std::memcpy(data + at, &word, sizeof word);
  }
  if (offset == 0 && data[0] == std::byte{0}) data[0] = std::byte{1};
}

}  // namespace

GpuTransfer::GpuTransfer(GpuDevice* from, GpuDevice* to, std::size_t bytes, bool by_kernel,
                         std::uint64_t seed)
    : bytes_(bytes),
      by_kernel_(by_kernel),
      seed_(seed),
      source_(side_on(from, to)),
      target_(side_on(to, from)),
      driver_(from ? source_ : target_) {}

GpuTransfer::~GpuTransfer() {
  for (const Side* side : {&source_, &target_}) {
    try {
      if (side->gpu) side->gpu->wait(*side->lane);
    } catch (const Unavailable&) {
      // The test already reports the first error.
    }
  }
}

GpuTransfer::Side GpuTransfer::side_on(GpuDevice* gpu, GpuDevice* other) const {
  Side side{gpu, gpu ? gpu->lend_memory(bytes_) : other->lend_host_memory(bytes_)};
  if (gpu) {
    side.window = gpu->lend_host_memory(window_bytes);
    side.lane = gpu->lend_lane();
  }
  return side;
}

void GpuTransfer::prepare() const {
  if (target_.gpu) {
    target_.gpu->queue_clear(*target_.lane, target_.buffer->span(), bytes_);
    target_.gpu->wait(*target_.lane);
  } else {
    std::memset(target_.buffer->span().data, 0, bytes_);
  }
  if (!source_.gpu) return write_gpu_pattern(source_.buffer->span().data, 0, bytes_, seed_);
  for (std::size_t at = 0; at < bytes_; at += window_bytes) {
    const std::size_t part = std::min(window_bytes, bytes_ - at);
    write_gpu_pattern(source_.window->span().data, at, part, seed_);
    source_.gpu->queue_copy(*source_.lane, source_.buffer->span(at), source_.window->span(), part);
    source_.gpu->wait(*source_.lane);
  }
}

void GpuTransfer::queue_copies(int count) const {
  const auto queue = by_kernel_ ? &GpuDevice::queue_kernel_copy : &GpuDevice::queue_copy;
  for (int copy = 0; copy < count; ++copy) {
    (driver().*queue)(*driver_.lane, target_.buffer->span(), source_.buffer->span(), bytes_);
  }
}

void GpuTransfer::queue_timed_copies(int count) const {
  driver().queue_event(*driver_.lane, driver_.lane->start);
  queue_copies(count);
  driver().queue_event(*driver_.lane, driver_.lane->end);
}

std::string GpuTransfer::damage_in(const Side& side) const {
  std::vector<std::byte> expected(std::min(window_bytes, bytes_) + sizeof(std::uint64_t));
  std::size_t wrong = 0;
  std::size_t first = 0;
  for (std::size_t at = 0; at < bytes_; at += window_bytes) {
    const std::size_t part = std::min(window_bytes, bytes_ - at);
    std::byte* found = (side.gpu ? side.window->span() : side.buffer->span(at)).data;
    if (side.gpu) {
      std::memset(found, 0, part);  // It may still hold the pattern on its way in.
      side.gpu->queue_copy(*side.lane, side.window->span(), side.buffer->span(at), part);
    }
    write_gpu_pattern(expected.data(), at, part, seed_);
    if (side.gpu) side.gpu->wait(*side.lane);
    if (std::memcmp(found, expected.data(), part) == 0) continue;
    for (std::size_t i = 0; i < part; ++i) {
      if (found[i] != expected[i] && wrong++ == 0) first = at + i;
    }
  }
  if (wrong == 0) return {};
  return fmt::format("{} of {} bytes are wrong, the first at offset {}", wrong, bytes_, first);
}

std::string GpuTransfer::damage() const {
  std::string found = damage_in(target_);
  if (!found.empty() && !damage_in(source_).empty()) {
    found += "; the source reads back wrong too, so suspect the sender's memory or its host link";
  }
  return found;
}

}  // namespace gputopo
