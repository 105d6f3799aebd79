#pragma once

#include "discover/capture_data.hpp"

namespace gputopo {

/// Asks NVIDIA's driver about each GPU. An answer is its value, or `{"status": N}` where the call
/// failed. A missing library or driver is an answer too, and never an exception.
Json probe_nvml();

/// Adds the GPUs, links, observations and notes that those answers show, numbered after any GPUs
/// that the machine has. It does no I/O. Throws InputError if the answers are malformed.
void add_nvidia_gpus(const Json& nvml, const PlaceGpu& place, Machine& machine);

/// Replaces the ids of GPUs, MIG slices and clusters, keeping equal ones equal.
void anonymise_nvml(Json& nvml);

}  // namespace gputopo
