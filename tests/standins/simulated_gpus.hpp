#pragma once

#include <cstddef>

/// The GPUs behind the stand-ins for CUDA and HIP. They really copy, when a stream is waited for,
/// and their clock follows a table of rates. Calls give the status codes that the vendors share. A
/// call that breaks a rule of the real interfaces says so on standard error, and fails.
///
/// GPU_STANDIN_FAULTS is a list such as `hang:0>1,slow:2`. An end is an ordinal or `host`.
///   corrupt:A>B   one byte arrives wrong       drop:A>B      nothing arrives
///   hang:A>B      the copy never ends          fail:A>B      the copy is refused
///   no-peer:A>B   A cannot reach B             few-peers     a GPU has two peers at most
///   no-memory:A   every allocation fails       small:A       it has 32 MiB
///   slow:A        its copies take twice as long
///   closed:A      another process holds it     no-kernels    no module loads
///   fail-held:A>B the copy is refused behind a shut gate
///   blocking      queueing a copy waits for the gate
///   near:CPU      host memory is at half speed unless a thread bound to that CPU allocates it
namespace standin::gpu {

inline constexpr int host = -1;

bool has_fault(const char* name);
bool has_fault(const char* name, int device);
/// For this thread.
int use(int device);

int can_access_peer(int* possible, int device, int peer);
int enable_peer(int peer, unsigned flags);
int disable_peer(int peer);

int memory_info(std::size_t* free, std::size_t* total);
int allocate(void** data, std::size_t bytes);
int allocate_host(void** data, std::size_t bytes, bool portable_and_mapped);
int release(void* data, bool on_host);

int create_stream(void** stream, bool non_blocking);
int wait(void* stream);
int destroy_stream(void* stream);
int create_event(void** event, bool timed);
int record(void* event, void* stream);
int elapsed(float* milliseconds, void* start, void* end);
int destroy_event(void* event);

int fill(void* data, int value, std::size_t bytes, void* stream);
int copy(void* to, const void* from, std::size_t bytes, void* stream);
int copy_peer(void* to, int to_device, const void* from, int from_device, std::size_t bytes,
              void* stream);

int load_module(void** module, const char* text);
int find_function(void** function, void* module, const char* name);
int unload_module(void* module);
int launch(void* function, std::size_t blocks, std::size_t threads, void* stream, void** arguments);

}  // namespace standin::gpu
