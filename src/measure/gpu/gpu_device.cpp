#include "measure/gpu/gpu_device.hpp"

#include <fmt/core.h>

#include <array>

#include "measure/gpu/kernels.hpp"
#include "measure/gpu/near_gpu.hpp"

namespace gputopo {
namespace {

// Both vendors give these flags the same values.
constexpr unsigned non_blocking_stream = 1;
constexpr unsigned timed_event = 0;
constexpr unsigned portable_and_mapped = 1 | 2;

constexpr std::size_t allocation_step = std::size_t{2} << 20;
constexpr unsigned copy_block_threads = 512;
constexpr std::size_t copy_block_bytes = std::size_t{16} * copy_block_threads;

}  // namespace

GpuDevice::GpuDevice(GpuApi& api, int ordinal, const RuntimeDevice& identity)
    : api_(api),
      identity_{.index = ordinal,
                .uuid = identity.uuid ? identity.uuid->str() : "",
                .bus_id = identity.bus_id} {
  try {
    constexpr int longest = 255;
    std::array<char, longest + 1> name{};
    api.library.call(api.calls.device_name, name.data(), longest, api.handle_of(ordinal));
    identity_.model = name.data();
    api.open(ordinal);
    api.use(ordinal);
    load_kernels();
  } catch (const Unavailable& error) {
    failure_ = fmt::format("GPU {} does not open: {}", ordinal, error.what());
  }
}

// Now, because loading a kernel waits for the GPU, which a gate may later hold.
void GpuDevice::load_kernels() {
  try {
    multiprocessors_ = std::max(1, api_.multiprocessors(ordinal()));
    image_ = api_.kernel_image();
    void* loaded = nullptr;
    current().call(api_.calls.load_module, &loaded, image_.c_str());
    module_ = owned(loaded, api_.calls.unload_module);
    current().call(api_.calls.find_function, &gate_kernel_, loaded, gate_kernel_name);
    current().call(api_.calls.find_function, &copy_kernel_, loaded, copy_kernel_name);
  } catch (const Unavailable& error) {
    kernel_failure_ = error.what();
  }
}

const RuntimeLibrary& GpuDevice::current() const {
  api_.use(ordinal());
  return api_.library;
}

BackendDevice GpuDevice::describe() const {
  std::size_t free = 0;
  std::size_t total = 0;
  if (!failure_.empty() || !current().attempt(api_.calls.memory_info, &free, &total)) {
    return {identity_, std::nullopt};
  }
  return {identity_, static_cast<std::int64_t>(free)};
}

GpuHandle GpuDevice::owned(void* handle, const char* release) const {
  return {handle, [this, release](void* done) {
            try {
              current().call(release, done);
            } catch (const Unavailable&) {
              // A GPU that has failed gives nothing back until the process ends.
            }
          }};
}

GpuHandle GpuDevice::create(const char* call, unsigned flags, const char* release) const {
  void* handle = nullptr;
  current().call(call, &handle, flags);
  return owned(handle, release);
}

std::optional<GpuBuffer> GpuDevice::allocate(std::size_t bytes, bool on_host) const {
  const char* call = on_host ? api_.calls.allocate_host : api_.calls.allocate;
  const NearGpu near(on_host ? identity_.bus_id : std::nullopt);
  void* data = nullptr;
  const int status = on_host ? current().status_of(call, &data, bytes, portable_and_mapped)
                             : current().status_of(call, &data, bytes);
  if (status == GpuApi::out_of_memory) return std::nullopt;
  api_.library.check(call, status);
  return GpuBuffer{owned(data, on_host ? api_.calls.free_host : api_.calls.free), bytes,
                   on_host ? CopyTest::host : ordinal(), near.refused()};
}

std::shared_ptr<GpuBuffer> GpuDevice::lend_buffer(std::size_t bytes, bool on_host) {
  Shelf<GpuBuffer>& shelf = on_host ? host_memory_ : memory_;
  const std::size_t capacity = (bytes + allocation_step - 1) / allocation_step * allocation_step;
  const auto make = [&] {
    if (auto buffer = allocate(capacity, on_host)) return std::move(*buffer);
    shelf.free_idle();
    if (auto buffer = allocate(capacity, on_host)) return std::move(*buffer);
    throw Unavailable(fmt::format("out of {} GPU {} for {} bytes; free some or use smaller sizes",
                                  on_host ? "pinned host memory near" : "memory on", ordinal(),
                                  capacity));
  };
  // A small request must not take the large buffer that the next one needs.
  return shelf.lend([&](const GpuBuffer& idle) { return idle.capacity == capacity; }, make);
}

std::shared_ptr<GpuBuffer> GpuDevice::lend_memory(std::size_t bytes) {
  return lend_buffer(bytes, false);
}

std::shared_ptr<GpuBuffer> GpuDevice::lend_host_memory(std::size_t bytes) {
  return lend_buffer(bytes, true);
}

std::shared_ptr<GpuLane> GpuDevice::lend_lane() {
  const GpuCalls& calls = api_.calls;
  const auto make = [&] {
    GpuLane lane;
    lane.stream = create(calls.create_stream, non_blocking_stream, calls.destroy_stream);
    lane.start = create(calls.create_event, timed_event, calls.destroy_event);
    lane.end = create(calls.create_event, timed_event, calls.destroy_event);
    return lane;
  };
  return lanes_.lend([](const GpuLane&) { return true; }, make);
}

void GpuDevice::queue_clear(const GpuLane& lane, GpuSpan span, std::size_t bytes) const {
  api_.use(ordinal());
  api_.queue_clear(span.data, bytes, lane.stream.get());
}

void GpuDevice::queue_copy(const GpuLane& lane, GpuSpan to, GpuSpan from, std::size_t bytes) const {
  api_.use(ordinal());
  api_.queue_copy(to, from, bytes, lane.stream.get());
}

void GpuDevice::launch(const GpuLane& lane, void* kernel, unsigned blocks, unsigned threads,
                       void** arguments) const {
  constexpr unsigned shared_bytes = 0;
  void** no_extras = nullptr;
  current().call(api_.calls.launch, kernel, blocks, 1U, 1U, threads, 1U, 1U, shared_bytes,
                 lane.stream.get(), arguments, no_extras);
}

// At most a block for each multiprocessor, which leaves room for a copy the other way.
void GpuDevice::queue_kernel_copy(const GpuLane& lane, GpuSpan to, GpuSpan from,
                                  std::size_t bytes) const {
  const auto blocks = std::min(multiprocessors_, (bytes + copy_block_bytes - 1) / copy_block_bytes);
  std::uint64_t count = bytes;
  std::array<void*, 3> arguments = {&to.data, &from.data, &count};
  launch(lane, copy_kernel_, static_cast<unsigned>(blocks), copy_block_threads, arguments.data());
}

void GpuDevice::queue_gate(const GpuLane& lane, std::uint32_t* flag) const {
  void* argument = &flag;
  launch(lane, gate_kernel_, 1, 1, &argument);
}

void GpuDevice::queue_event(const GpuLane& lane, const GpuHandle& event) const {
  current().call(api_.calls.record_event, event.get(), lane.stream.get());
}

void GpuDevice::wait(const GpuLane& lane) const {
  current().call(api_.calls.wait_for_stream, lane.stream.get());
}

double GpuDevice::seconds(const GpuLane& lane) const {
  float milliseconds = 0;
  current().call(api_.calls.elapsed_time, &milliseconds, lane.start.get(), lane.end.get());
  return milliseconds / 1e3;
}

}  // namespace gputopo
