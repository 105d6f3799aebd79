#include <fmt/core.h>
#include <sys/utsname.h>

#include <exception>

#include "gputopo/assign.hpp"
#include "runtime/runtimes.hpp"

namespace gputopo {
namespace {

GpuUuid identity_by_location(const RuntimeDevice& device, std::size_t ordinal) {
  if (!device.bus_id) {
    throw Unavailable(fmt::format(
        "the runtime gives device {} no UUID of its own and no PCI address; check the GPU driver",
        ordinal));
  }
  utsname system{};
  ::uname(&system);
  return GpuUuid::from_location(system.nodename, *device.bus_id);
}

std::vector<VisibleGpu> visible_to_cuda() {
  const auto cuda = start_cuda();
  if (!cuda) return {};
  std::vector<VisibleGpu> gpus;
  for (const RuntimeDevice& device : cuda_devices(*cuda)) {
    const GpuUuid identity = device.uuid ? *device.uuid : identity_by_location(device, gpus.size());
    gpus.push_back({identity, device.uuid, device.bus_id});
  }
  return gpus;
}

// The partitions of one GPU may share its UUID, and differ in PCI function. A process that sees
// only one of them cannot tell whether they do, so all but the first always go by address.
std::vector<VisibleGpu> visible_to_hip() {
  const auto hip = start_hip();
  if (!hip) return {};
  std::vector<VisibleGpu> gpus;
  for (const RuntimeDevice& device : hip_devices(*hip)) {
    const bool later_partition = device.bus_id && device.bus_id->function != 0;
    const GpuUuid identity =
        device.uuid && !later_partition ? *device.uuid : identity_by_location(device, gpus.size());
    gpus.push_back({identity, device.uuid, device.bus_id});
  }
  return gpus;
}

}  // namespace

std::vector<VisibleGpu> describe_visible_gpus() {
  // On a machine with both vendors' GPUs, a program that has loaded HIP means HIP's ordinals.
  std::array queries = {visible_to_cuda, visible_to_hip};
  if (hip_is_loaded()) std::swap(queries[0], queries[1]);
  // One vendor's broken leftovers must not hide the other's working GPUs.
  std::exception_ptr failure;
  for (const auto query : queries) {
    try {
      if (auto gpus = query(); !gpus.empty()) return gpus;
    } catch (const Unavailable&) {
      if (!failure) failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
  return {};
}

std::vector<GpuUuid> visible_gpus() {
  std::vector<GpuUuid> identities;
  for (const VisibleGpu& gpu : describe_visible_gpus()) identities.push_back(gpu.identity);
  return identities;
}

}  // namespace gputopo
