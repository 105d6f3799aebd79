#include "plan/route/fabric.hpp"

namespace gputopo {

JobFabric::JobFabric(const Topology& topology, const std::vector<int>& ascending_gpus)
    : topology_(topology), vertex_(topology.parts().size(), -1) {
  std::vector<PartId> parts;
  const auto add = [&](PartId part) {
    vertex_[part] = count_of(parts);
    parts.push_back(part);
  };
  for (const int index : ascending_gpus) {
    const Gpu& gpu = topology.gpu(index);
    if (gpu.slice == Slice::mig || vertex_[gpu.part] >= 0) continue;
    add(gpu.part);
    relay_gpus_.push_back(index);
  }
  for (PartId part = 0; part < count_of(topology.parts()); ++part) {
    if (topology.part(part).kind == PartKind::fabric_switch) add(part);
  }
  for (const PartId part : parts) {
    auto& arcs = arcs_.emplace_back();
    for (const Step step : topology.fabric_steps(part)) {
      if (const int head = vertex_[topology.head(step)]; head >= 0) {
        arcs.push_back({head, step.channel()});
      }
    }
  }
  hop_ = Square<OneHop>(devices());
  distance_ = Square<int>(devices(), -1);
  for (int device = 0; device < devices(); ++device) find_neighbours(device);
  for (int device = 0; device < devices(); ++device) find_distances(device);
}

// A direct link goes before a switch, as in Topology::route.
void JobFabric::find_neighbours(int device) {
  for (const Arc& arc : arcs_[device]) {
    if (arc.head < devices()) {
      hop_(device, arc.head) = {arc.channel};
      continue;
    }
    for (const Arc& down : arcs_[arc.head]) {
      if (down.head < devices() && down.head != device && hop_(device, down.head).first < 0) {
        hop_(device, down.head) = {arc.channel, down.channel};
      }
    }
  }
  auto& neighbours = neighbours_.emplace_back();
  for (int other = 0; other < devices(); ++other) {
    if (hop_(device, other).first >= 0) neighbours.push_back(other);
  }
}

void JobFabric::find_distances(int device) {
  std::vector<int> queue{device};
  distance_(device, device) = 0;
  for (int next = 0; next < count_of(queue) && count_of(queue) < devices(); ++next) {
    for (const int other : neighbours_[queue[next]]) {
      if (distance_(device, other) >= 0) continue;
      distance_(device, other) = distance_(device, queue[next]) + 1;
      queue.push_back(other);
    }
  }
}

int JobFabric::relay_after(int channel) const {
  const int vertex = vertex_[topology_.head(step_of(channel))];
  return vertex < devices() ? relay_gpus_[vertex] : -1;
}

double JobFabric::link_count(int from, int to) const {
  const auto count = [&](int channel) {
    const Link& link = topology_.links()[step_of(channel).link];
    return link.kind == LinkKind::given ? link.peak.gbps : link.count;
  };
  const auto [first, second] = hop_(from, to);
  return second < 0 ? count(first) : std::min(count(first), count(second));
}

Channels JobFabric::along(std::span<const int> devices) const {
  Channels path;
  path.reserve(2 * (devices.size() - 1));
  for (int i = 1; i < count_of(devices); ++i) {
    const auto [first, second] = hop_(devices[i - 1], devices[i]);
    path.push_back(first);
    if (second >= 0) path.push_back(second);
  }
  return path;
}

void JobFabric::extend(std::vector<int>& devices, int to, int most,
                       std::vector<Channels>& found) const {
  const int at = devices.back();
  if (at == to) {
    found.push_back(along(devices));
    return;
  }
  for (const int next : neighbours_[at]) {
    if (count_of(found) == most) return;
    if (hops(next, to) != hops(at, to) - 1) continue;
    devices.push_back(next);
    extend(devices, to, most, found);
    devices.pop_back();
  }
}

std::vector<Channels> JobFabric::shortest_paths(int from, int to, int most) const {
  std::vector<Channels> found;
  std::vector<int> devices{from};
  extend(devices, to, most, found);
  return found;
}

std::vector<double> RouteProblem::loads() const {
  std::vector<double> bytes = fixed_bytes;
  for (const Transfer& transfer : transfers) {
    for (const int channel : transfer.path) bytes[channel] += transfer.bytes;
  }
  return bytes;
}

double RouteProblem::seconds() const {
  const std::vector<double> bytes = loads();
  double slowest = least_seconds;
  for (int channel = 0; channel < count_of(bytes); ++channel) {
    slowest = std::max(slowest, bytes[channel] / fabric.capacity(channel));
  }
  return slowest;
}

}  // namespace gputopo
