#include "diagnose/wiring/devices.hpp"

namespace gputopo::wiring {

bool Device::is_like(const Device& other) const {
  return host == other.host && gpu->model == other.gpu->model && gpu->arch == other.gpu->arch;
}

Devices::Devices(const Topology& topology) : position_(topology.parts().size(), -1) {
  for (const Gpu& gpu : topology.gpus()) {
    if (position_[gpu.part] < 0) {
      position_[gpu.part] = count_of(devices_);
      devices_.push_back({.gpu = &gpu, .host = topology.part(gpu.part).host});
    }
    Device& device = devices_[position_[gpu.part]];
    device.indices.push_back(gpu.index);
    // MIG turns the links off by design.
    if (gpu.fabric_unknown || gpu.slice == Slice::mig) device.links_known = false;
  }
  direct_ = Square<int>(count_of(devices_));
  const Machine& machine = topology.description();
  for (const Wiring& wiring : machine.wiring) {
    add_end(machine, wiring, wiring.a, wiring.b);
    add_end(machine, wiring, wiring.b, wiring.a);
  }
  for (const Device& device : devices_) {
    if (!device.links_known) continue;
    auto group = std::ranges::find_if(
        siblings_, [&](const DeviceGroup& other) { return device.is_like(*other.front()); });
    if (group == siblings_.end()) group = siblings_.emplace(siblings_.end());
    group->push_back(&device);
  }
}

const Device* Devices::at(std::optional<PartId> part) const {
  return part && position_[*part] >= 0 ? &devices_[position_[*part]] : nullptr;
}

void Devices::add_end(const Machine& machine, const Wiring& wiring, PartId near, PartId far) {
  if (position_[near] < 0) return;
  Device& device = devices_[position_[near]];
  device.counts_assumed = device.counts_assumed || wiring.count_assumed;
  if (wiring.kind == LinkKind::given) {
    device.links_known = false;
  } else if (position_[far] >= 0) {
    int& count = direct_(position_[near], position_[far]);
    if (count == 0) ++device.peers;
    count += wiring.count;
    device.peer_links += wiring.count;
  } else if (machine.parts[far].kind == PartKind::fabric_switch) {
    device.switch_links += wiring.count;
  } else {
    device.cpu_links += wiring.count;
  }
}

DeviceGroup apart_from_main_fabric(const Topology& topology, const DeviceGroup& devices) {
  std::vector<DeviceGroup> islands;
  for (const Device* device : devices) {
    if (device->switch_links == 0) continue;
    const auto island = std::ranges::find_if(islands, [&](const DeviceGroup& other) {
      return topology.route(*other.front()->gpu, *device->gpu).on_fabric();
    });
    (island == islands.end() ? islands.emplace_back() : *island).push_back(device);
  }
  DeviceGroup apart;
  const auto main = std::ranges::max_element(islands, {}, &DeviceGroup::size);
  for (const DeviceGroup& island : islands) {
    if (&island != &*main) apart.insert(apart.end(), island.begin(), island.end());
  }
  return apart;
}

}  // namespace gputopo::wiring
