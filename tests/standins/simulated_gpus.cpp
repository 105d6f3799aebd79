#include "simulated_gpus.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

namespace standin::gpu {
namespace {

enum Status {
  ok = 0,
  invalid_value = 1,
  no_memory = 2,
  unavailable = 46,
  no_image = 209,
  no_peer = 217,
  not_found = 500,
  already_enabled = 704,
  not_enabled = 705,
  too_many_peers = 711,
  unknown = 999,
};

// In GB/s. A kernel is faster by a fifth, and a copy against the reverse one slower by a tenth.
constexpr double local_rate = 1000, peer_rate = 100, staged_rate = 10;
constexpr double from_host_rate = 25, to_host_rate = 20;
constexpr double shortest_seconds = 2e-6;
constexpr double launch_seconds = 5e-6;  // What a copy costs more unless a gate holds its stream.
constexpr int no_device = -2;

using Pair = std::pair<int, int>;

struct Allocation {
  std::size_t bytes;
  int device;
  bool far;
};

struct Stream {
  int device;
  std::vector<std::function<void()>> work;
  std::vector<const void*> last_copy;  // Repeats take time, but need not move the bytes again.
  const std::uint32_t* gate = nullptr;
  double clock = 0;
};

struct Event {
  int device;
  double time = -1;
};

struct Module {
  int device;
  std::string text;
  char gate_kernel = 'g';
  char copy_kernel = 'c';
};

struct Machine {
  std::recursive_mutex mutex;
  std::map<const char*, Allocation> memory;
  std::set<Pair> peers;
  std::set<int> hung;
  std::map<void*, int> kernel_devices;
};

// Never destroyed, since a hung thread outlives main.
Machine& machine = *new Machine;
thread_local int current = no_device;
thread_local std::map<Stream*, Pair> copying;

int broken_rule(const char* rule) {
  std::fprintf(stderr, "GPU stand-in: broken rule: %s\n", rule);
  return invalid_value;
}

std::string end_name(int device) { return device == host ? "host" : std::to_string(device); }

bool pair_has_fault(const std::string& name, Pair pair) {
  return has_fault((name + ":" + end_name(pair.first) + ">" + end_name(pair.second)).c_str());
}

[[noreturn]] void hang() {
  for (;;) pause();
}

bool is_shut(const std::uint32_t* gate) {
  return gate && __atomic_load_n(gate, __ATOMIC_ACQUIRE) == 0;
}

void wait_at(const std::uint32_t* gate) {
  while (is_shut(gate)) usleep(100);
}

bool is_current(void* stream) { return stream && static_cast<Stream*>(stream)->device == current; }

Allocation allocation_of(const void* data, std::size_t bytes) {
  const std::lock_guard lock(machine.mutex);
  const auto* start = static_cast<const char*>(data);
  auto found = machine.memory.upper_bound(start);
  if (found == machine.memory.begin()) return {0, no_device, false};
  --found;
  if (start + bytes > found->first + found->second.bytes) return {0, no_device, false};
  return found->second;
}

bool reaches(int device, int other) {
  const std::lock_guard lock(machine.mutex);
  return other == host || other == device || machine.peers.contains({device, other});
}

double rate_of(Pair pair, bool by_kernel) {
  const auto [from, to] = pair;
  double rate = reaches(from, to) && reaches(to, from) ? peer_rate : staged_rate;
  if (from == to) rate = local_rate;
  if (from == host) rate = from_host_rate;
  if (to == host) rate = to_host_rate;
  if (by_kernel) rate *= 1.2;
  if (has_fault("slow", from) || has_fault("slow", to)) rate /= 2;
  for (const auto& [stream, other] : copying) {
    if (from != to && other == Pair{to, from}) return rate * 0.9;
  }
  return rate;
}

void move_bytes(void* to, const void* from, std::size_t bytes, Pair pair) {
  if (pair_has_fault("hang", pair)) {
    machine.mutex.lock();
    machine.hung.insert({pair.first, pair.second});
    machine.mutex.unlock();
    hang();
  }
  if (pair_has_fault("drop", pair)) return;
  std::memcpy(to, from, bytes);
  if (pair_has_fault("corrupt", pair)) static_cast<char*>(to)[bytes - 1] ^= 4;
}

int queue_copy(void* to, const void* from, std::size_t bytes, void* handle, bool by_kernel) {
  if (!is_current(handle)) return broken_rule("a copy needs a stream of the current device");
  const Allocation source = allocation_of(from, bytes), target = allocation_of(to, bytes);
  const Pair pair{source.device, target.device};
  if (source.device == no_device || target.device == no_device) {
    return broken_rule("a copy must stay within allocated or pinned memory");
  }
  if (by_kernel && !(reaches(current, source.device) && reaches(current, target.device))) {
    return broken_rule("a kernel needs peer access");
  }
  if (pair_has_fault("fail", pair)) return unknown;
  auto* stream = static_cast<Stream*>(handle);
  if (is_shut(stream->gate) && pair_has_fault("fail-held", pair)) return unknown;
  if (has_fault("blocking")) wait_at(stream->gate);
  const double rate = rate_of(pair, by_kernel) * (source.far || target.far ? 0.5e9 : 1e9);
  stream->clock += std::max(shortest_seconds, static_cast<double>(bytes) / rate) +
                   (is_shut(stream->gate) ? 0 : launch_seconds);
  copying[stream] = pair;
  const std::vector<const void*> key = {to, from, static_cast<char*>(to) + bytes};
  if (key != stream->last_copy)
    stream->work.emplace_back([=] { move_bytes(to, from, bytes, pair); });
  stream->last_copy = key;
  return ok;
}

int add_allocation(void** data, Allocation allocation) {
  if (current == no_device) return broken_rule("an allocation needs a current device");
  if (has_fault("no-memory", allocation.device)) return no_memory;
  *data = std::malloc(allocation.bytes);
  if (!*data) return no_memory;
  const std::lock_guard lock(machine.mutex);
  machine.memory[static_cast<char*>(*data)] = allocation;
  return ok;
}

bool is_far_from_gpu() {
  cpu_set_t cpus;
  sched_getaffinity(0, sizeof cpus, &cpus);
  const char* faults = std::getenv("GPU_STANDIN_FAULTS");
  return faults && std::strstr(faults, "near:") &&
         !(CPU_COUNT(&cpus) == 1 && has_fault("near", sched_getcpu()));
}

}  // namespace

bool has_fault(const char* name) {
  const char* faults = std::getenv("GPU_STANDIN_FAULTS");
  return faults &&
         ("," + std::string(faults) + ",").find("," + std::string(name) + ",") != std::string::npos;
}

bool has_fault(const char* name, int device) {
  return has_fault((name + (":" + end_name(device))).c_str());
}

int use(int device) {
  if (has_fault("closed", device)) return unavailable;
  current = device;
  return ok;
}

int can_access_peer(int* possible, int device, int peer) {
  *possible = device != peer && !pair_has_fault("no-peer", {device, peer});
  return ok;
}

int enable_peer(int peer, unsigned flags) {
  if (current == no_device || current == peer || flags != 0) {
    return broken_rule("peer access goes from the current device to another, with no flags");
  }
  if (pair_has_fault("no-peer", {current, peer})) return no_peer;
  const std::lock_guard lock(machine.mutex);
  if (machine.peers.contains({current, peer})) return already_enabled;
  const auto count = std::count_if(machine.peers.begin(), machine.peers.end(),
                                   [](Pair pair) { return pair.first == current; });
  if (count >= 2 && has_fault("few-peers")) return too_many_peers;
  machine.peers.insert({current, peer});
  return ok;
}

int disable_peer(int peer) {
  const std::lock_guard lock(machine.mutex);
  return machine.peers.erase({current, peer}) ? ok : not_enabled;
}

int memory_info(std::size_t* free, std::size_t* total) {
  if (current == no_device) return broken_rule("asking for memory needs a current device");
  *free = *total = std::size_t{1} << (has_fault("small", current) ? 25 : 34);
  const std::lock_guard lock(machine.mutex);
  for (const auto& [data, allocation] : machine.memory) {
    if (allocation.device == current) *free -= allocation.bytes;
  }
  return ok;
}

int allocate(void** data, std::size_t bytes) {
  const std::lock_guard lock(machine.mutex);
  std::size_t free = 0, total = 0;
  if (const int status = memory_info(&free, &total)) return status;
  return bytes > free ? no_memory : add_allocation(data, {bytes, current, false});
}

int allocate_host(void** data, std::size_t bytes, bool portable_and_mapped) {
  if (!portable_and_mapped) return broken_rule("host memory must be portable and mapped");
  return add_allocation(data, {bytes, host, is_far_from_gpu()});
}

// As in the real runtimes, freeing waits for all of the device's work.
int release(void* data, bool on_host) {
  std::unique_lock lock(machine.mutex);
  if (allocation_of(data, 1).device != (on_host ? host : current)) {
    return broken_rule("memory must be freed where it was allocated");
  }
  if (machine.hung.contains(current)) {
    lock.unlock();
    hang();
  }
  machine.memory.erase(static_cast<char*>(data));
  std::free(data);
  return ok;
}

int create_stream(void** stream, bool non_blocking) {
  if (current == no_device || !non_blocking) {
    return broken_rule("a stream needs a current device, and must not wait for the default one");
  }
  *stream = new Stream{current};
  return ok;
}

int wait(void* handle) {
  if (!is_current(handle)) return broken_rule("waiting needs a stream of the current device");
  auto* stream = static_cast<Stream*>(handle);
  for (const auto& step : stream->work) step();
  *stream = {current};
  copying.erase(stream);
  return ok;
}

int destroy_stream(void* stream) {
  if (!is_current(stream) || !static_cast<Stream*>(stream)->work.empty()) {
    return broken_rule("only an idle stream of the current device may be destroyed");
  }
  delete static_cast<Stream*>(stream);
  return ok;
}

int create_event(void** event, bool timed) {
  if (current == no_device || !timed) return broken_rule("an event needs a device and a timer");
  *event = new Event{current};
  return ok;
}

int record(void* event_handle, void* handle) {
  auto* event = static_cast<Event*>(event_handle);
  auto* stream = static_cast<Stream*>(handle);
  if (!is_current(handle) || event->device != current) {
    return broken_rule("an event and its stream must be of the current device");
  }
  event->time = -1;
  stream->work.emplace_back([event, time = stream->clock] { event->time = time; });
  return ok;
}

int elapsed(float* milliseconds, void* start, void* end) {
  const double from = static_cast<Event*>(start)->time, to = static_cast<Event*>(end)->time;
  if (from < 0 || to < 0) return broken_rule("an event must have happened to be read");
  *milliseconds = static_cast<float>((to - from) * 1e3);
  return ok;
}

int destroy_event(void* event) {
  delete static_cast<Event*>(event);
  return ok;
}

int fill(void* data, int value, std::size_t bytes, void* stream) {
  if (!is_current(stream) || allocation_of(data, bytes).device != current) {
    return broken_rule("filling needs memory and a stream of the current device");
  }
  static_cast<Stream*>(stream)->work.emplace_back([=] { std::memset(data, value, bytes); });
  static_cast<Stream*>(stream)->last_copy.clear();
  return ok;
}

int copy(void* to, const void* from, std::size_t bytes, void* stream) {
  return queue_copy(to, from, bytes, stream, false);
}

int copy_peer(void* to, int to_device, const void* from, int from_device, std::size_t bytes,
              void* stream) {
  if (allocation_of(to, bytes).device != to_device ||
      allocation_of(from, bytes).device != from_device) {
    return broken_rule("a peer copy must name the owner of each buffer");
  }
  return copy(to, from, bytes, stream);
}

int load_module(void** module, const char* text) {
  if (current == no_device) return broken_rule("a module needs a current device");
  if (has_fault("no-kernels")) return no_image;
  *module = new Module{current, text};
  return ok;
}

int find_function(void** function, void* handle, const char* name) {
  auto* module = static_cast<Module*>(handle);
  if (module->text.find(std::string(" ") + name + "(") == std::string::npos) return not_found;
  *function = std::strstr(name, "gate") ? &module->gate_kernel : &module->copy_kernel;
  const std::lock_guard lock(machine.mutex);
  machine.kernel_devices[*function] = module->device;
  return ok;
}

int unload_module(void* module) {
  delete static_cast<Module*>(module);
  return ok;
}

int launch(void* function, std::size_t blocks, std::size_t threads, void* handle,
           void** arguments) {
  {
    const std::lock_guard lock(machine.mutex);
    const auto found = machine.kernel_devices.find(function);
    if (found == machine.kernel_devices.end() || found->second != current || !is_current(handle)) {
      return broken_rule("a kernel and its stream must be of the current device");
    }
  }
  void* first = *static_cast<void**>(arguments[0]);
  if (*static_cast<char*>(function) == 'g') {
    if (allocation_of(first, 4).device != host) return broken_rule("a gate's flag must be pinned");
    auto* stream = static_cast<Stream*>(handle);
    stream->gate = static_cast<std::uint32_t*>(first);
    stream->work.emplace_back([gate = stream->gate] { wait_at(gate); });
    return ok;
  }
  void* from = *static_cast<void**>(arguments[1]);
  const auto addresses =
      reinterpret_cast<std::uintptr_t>(first) | reinterpret_cast<std::uintptr_t>(from);
  if (blocks * threads < 15 || threads > 512 || addresses % 16 != 0) {
    return broken_rule("the copy kernel needs 15 threads, 512 a block at most, and alignment");
  }
  return queue_copy(first, from, *static_cast<std::uint64_t*>(arguments[2]), handle, true);
}

}  // namespace standin::gpu
