#include "measure/subject.hpp"

#include <fmt/core.h>
#include <sys/utsname.h>

#include <exception>

#include "base/collections.hpp"
#include "base/text.hpp"
#include "gputopo/discover.hpp"
#include "gputopo/error.hpp"
#include "gputopo/uuid.hpp"

namespace gputopo {
namespace {

void open_named_backend(Subject& subject, const std::string& name) {
  if (name != "cuda" && name != "hip" && name != "host") {
    throw InputError("the back end is " + in_quotes(name) + "; give cuda, hip or host");
  }
  subject.backend_name = name;
  subject.kind = name == "host" ? EndKind::numa : EndKind::gpu;
  subject.backend = name == "cuda"  ? open_cuda_backend()
                    : name == "hip" ? open_hip_backend()
                                    : open_host_backend();
}

bool has_any_gpu(const Topology& topology) {
  return !topology.gpus().empty() ||
         std::ranges::any_of(topology.description().observations, [](const Observation& seen) {
           return seen.sign == Sign::gpu_hidden || seen.sign == Sign::gpu_unreachable;
         });
}

void open_default_backend(Subject& subject, const MeasureRequest& request) {
  // One vendor's broken leftovers must not hide the other's working GPUs.
  std::exception_ptr failure;
  for (const char* name : {"cuda", "hip"}) {
    try {
      open_named_backend(subject, name);
      if (subject.backend) return;
    } catch (const Unavailable&) {
      if (!failure) failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
  if (!request.gpus.empty()) throw Unavailable("neither CUDA nor HIP shows a GPU to measure");
  if (subject.topology && has_any_gpu(*subject.topology)) {
    throw Unavailable(
        "this machine has GPUs, but neither CUDA nor HIP shows one; see 'gputopo check' and the "
        "visibility masks, or name the back end 'host' to measure host memory");
  }
  subject.warnings.emplace_back("this machine has no GPU, so its memory is measured");
  open_named_backend(subject, "host");
}

// The partitions of an AMD GPU may share its UUID, and differ in PCI function.
const Gpu* gpu_with_identity(const Topology& topology, const End& end) {
  const auto uuid = GpuUuid::parse(end.uuid);
  std::vector<const Gpu*> by_uuid;
  std::vector<const Gpu*> by_address;
  for (const Gpu& gpu : topology.gpus()) {
    if (uuid && !uuid->is_nil() && GpuUuid::parse(gpu.uuid) == uuid) by_uuid.push_back(&gpu);
    auto address = topology.part(gpu.part).bus_id;
    if (!address || !end.bus_id) continue;
    if (gpu.slice == Slice::partition) address->function = end.bus_id->function;
    if (address == end.bus_id) by_address.push_back(&gpu);
  }
  if (by_uuid.size() == 1) return by_uuid[0];
  if (by_address.size() == 1) return by_address[0];
  const bool partitioned = !by_address.empty() && by_address[0]->slice == Slice::partition;
  const int function = end.bus_id ? end.bus_id->function : 0;
  return partitioned && function < count_of(by_address) ? by_address[function] : nullptr;
}

// All or none, since ordinals and indices in one matrix could clash.
bool take_gpu_indices(std::vector<SubjectDevice>& devices, const Topology& topology) {
  std::vector<const Gpu*> gpus;
  for (const SubjectDevice& device : devices) {
    const Gpu* gpu = gpu_with_identity(topology, device.end);
    if (!gpu || has(gpus, gpu)) return false;
    gpus.push_back(gpu);
  }
  for (SubjectDevice& device : devices) {
    const Gpu& gpu = *gpus[device.position];
    device.end.index = gpu.index;
    if (!gpu.uuid.empty()) device.end.uuid = gpu.uuid;
    if (device.end.model.empty()) device.end.model = gpu.model;
  }
  return true;
}

bool has_numa_nodes(const std::vector<SubjectDevice>& devices, const Topology& topology) {
  return std::ranges::all_of(devices, [&](const SubjectDevice& device) {
    return std::ranges::any_of(topology.parts(), [&](const Part& part) {
      return part.kind == PartKind::numa && part.numa == device.end.index;
    });
  });
}

void list_devices(Subject& subject) {
  for (const BackendDevice& device : subject.backend->devices()) {
    subject.devices.push_back({device.identity, count_of(subject.devices), device.free_bytes});
    subject.devices.back().end.host = subject.host;
  }
  const bool gpus = subject.kind == EndKind::gpu;
  if (subject.topology && !(gpus ? take_gpu_indices(subject.devices, *subject.topology)
                                 : has_numa_nodes(subject.devices, *subject.topology))) {
    subject.topology.reset();
  }
  if (!subject.topology) {
    subject.warnings.push_back(
        std::string("the wiring of the devices is unknown, so the result has no peaks") +
        (gpus ? ", and GPUs are numbered as the runtime numbers them" : ""));
  }
  std::ranges::sort(subject.devices, {}, [](const auto& device) { return device.end.index; });
}

void keep_gpus(Subject& subject, const std::vector<int>& wanted) {
  if (wanted.empty()) return;
  if (subject.kind != EndKind::gpu) {
    throw InputError("the host back end measures NUMA nodes; drop the list of GPUs");
  }
  std::vector<int> usable;
  for (const SubjectDevice& device : subject.devices) usable.push_back(device.end.index);
  for (const int index : wanted) {
    if (has(usable, index)) continue;
    throw InputError(
        fmt::format("GPU {} is not one that this process can use: {}", index, range_list(usable)));
  }
  std::erase_if(subject.devices, [&](const auto& each) { return !has(wanted, each.end.index); });
}

}  // namespace

const SubjectDevice& Subject::device(int index) const {
  return *std::ranges::find(devices, index, [](const auto& each) { return each.end.index; });
}

std::string end_name(EndKind kind, int index) {
  return fmt::format("{} {}", kind == EndKind::gpu ? "GPU" : "NUMA node", index);
}

Subject open_subject(const MeasureRequest& request) {
  Subject subject;
  utsname system{};
  ::uname(&system);
  subject.host = system.nodename;
  try {  // first, or our own contexts would make every GPU look busy
    subject.topology = discover_topology();
    const auto hosts = subject.topology->hosts();
    if (!hosts.front().name.empty()) subject.host = hosts.front().name;
  } catch (const Error& error) {
    subject.warnings.emplace_back(error.what());
  }
  if (request.backend.empty()) {
    open_default_backend(subject, request);
  } else {
    open_named_backend(subject, request.backend);
  }
  if (!subject.backend) {
    throw Unavailable(fmt::format(
        "the {} runtime is absent or shows no GPU; check the driver and the visibility masks",
        request.backend));
  }
  list_devices(subject);
  keep_gpus(subject, request.gpus);
  return subject;
}

}  // namespace gputopo
