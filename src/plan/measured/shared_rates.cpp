#include "plan/measured/shared_rates.hpp"

#include "gputopo/measured_topology.hpp"

namespace gputopo {

std::optional<Step> shared_link(const Topology& topology, PartId gpu) {
  const auto steps = topology.fabric_steps(gpu);
  if (!is_measured(topology) || steps.empty() ||
      topology.links()[steps.front().link].kind != LinkKind::given) {
    return std::nullopt;
  }
  return std::ranges::max(steps, {}, [&](Step step) { return topology.capacity(step); });
}

SharedTimes::SharedTimes(const Topology& topology)
    : seconds_a_byte_(topology.parts().size()), sent_(seconds_a_byte_), received_(sent_) {
  for (const Gpu& gpu : topology.gpus()) {
    if (const auto step = shared_link(topology, gpu.part))
      seconds_a_byte_[gpu.part] = 1e-9 / topology.capacity(*step);
  }
}

void SharedTimes::add(PartId from, PartId to, double bytes) {
  if (from == to) return;
  sent_[from] += bytes * seconds_a_byte_[from];
  received_[to] += bytes * seconds_a_byte_[to];
}

}  // namespace gputopo
