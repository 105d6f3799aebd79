#include "plan/network/nic_match.hpp"

#include <set>

#include "base/collections.hpp"
#include "base/hostlist.hpp"
#include "model/network/host_names.hpp"
#include "plan/place/nearest_nics.hpp"

namespace gputopo {
namespace {

using PortName = std::pair<std::string, int>;

PortName name_of_port(const HostPort& port) {
  return {plain_device_name(port.device), port.number};
}

std::vector<int> own_ports_on(const Topology& topology, int place, std::vector<int> gpus) {
  std::erase_if(gpus, [&](int gpu) { return topology.part(topology.gpu(gpu).part).host != place; });
  return own_ports(topology, gpus);
}

// Names that mix some compute NICs with others, such as those for storage, fit only by chance.
std::map<PortName, int> nics_by_name(const Topology& topology, int place,
                                     const std::set<PortName>& names,
                                     const std::vector<int>& compute) {
  std::map<PortName, int> found;
  int for_compute = 0;
  for (int position = 0; position < count_of(topology.nics()); ++position) {
    const Nic& nic = topology.nics()[position];
    if (topology.part(nic.part).host != place || nic.unnamed) continue;
    if (names.contains({nic.name, nic.port}) &&
        found.emplace(PortName{nic.name, nic.port}, position).second)
      for_compute += has(compute, position) ? 1 : 0;
  }
  const bool fits = found.size() == names.size() &&
                    has(std::vector{0, count_of(found), count_of(compute)}, for_compute);
  return fits ? found : std::map<PortName, int>{};
}

// With fewer ports than NICs, the job's own NICs get them first, evenly spaced.
std::vector<int> nics_by_slot(const Topology& topology, std::vector<int> own,
                              const std::vector<int>& compute, int ports) {
  for (const int nic : compute) {
    if (count_of(own) < ports) add_once(own, nic);
  }
  std::ranges::stable_sort(own, natural_less,
                           [&](int nic) -> std::string_view { return topology.nics()[nic].name; });
  std::vector<int> slots(std::min(ports, count_of(own)));
  for (std::size_t slot = 0; slot < slots.size(); ++slot)
    slots[slot] = own[slot * own.size() / slots.size()];
  return slots;
}

}  // namespace

NicMatch::NicMatch(const NodeKind& kind, int place, const Network& network,
                   std::span<const int> hosts)
    : network_(network) {
  const Topology& topology = kind.topology;
  std::set<PortName> names;
  bool distinct = true;
  for (const int host : hosts) {
    std::set<PortName> own;
    for (const int port : network.ports_of(host))
      distinct = own.insert(name_of_port(network.cabling().ports[port])).second && distinct;
    names.merge(own);
  }
  const std::vector<int> compute = own_ports_on(topology, place, topology.gpu_indices());
  if (distinct) named_ = nics_by_name(topology, place, names, compute);
  slots_ = nics_by_slot(topology, own_ports_on(topology, place, kind.gpus), compute,
                        network.usual_ports().value_or(count_of(compute)));
}

std::vector<int> NicMatch::nics_of(int host) const {
  const auto ports = network_.ports_of(host);
  std::vector<int> nics(ports.size(), -1), slotless;
  for (int at = 0; at < count_of(ports); ++at) {
    const auto slot = network_.slot_of(ports[at]);
    if (by_name()) {
      nics[at] = named_.at(name_of_port(network_.cabling().ports[ports[at]]));
    } else if (!slot || (*slot < count_of(slots_) && has(nics, slots_[*slot]))) {
      slotless.push_back(at);
    } else if (*slot < count_of(slots_)) {
      nics[at] = slots_[*slot];
    }
  }
  // In order of leaf, so that the hosts of a domain agree on their rails.
  std::ranges::stable_sort(slotless, {},
                           [&](int at) { return network_.cabling().ports[ports[at]].leaf; });
  for (const int at : slotless) {
    const auto free = std::ranges::find_if(slots_, [&](int nic) { return !has(nics, nic); });
    if (free != slots_.end()) nics[at] = *free;
  }
  return nics;
}

}  // namespace gputopo
