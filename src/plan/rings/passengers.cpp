#include "plan/rings/passengers.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/collections.hpp"

namespace gputopo {
namespace {

// The NVSwitch that is all that the stop's GPU is linked to, or -1.
PartId only_switch_of(const Topology& topology, const Job& stop) {
  const auto steps = topology.fabric_steps(stop.front()->part);
  if (stop.size() != 1 || stop.front()->slice == Slice::mig || steps.size() != 1) return -1;
  const bool switched = topology.part(topology.head(steps[0])).kind == PartKind::fabric_switch;
  return switched && topology.links()[steps[0].link].kind == LinkKind::nvlink
             ? topology.head(steps[0])
             : -1;
}

// Those whose every hop crosses the switch. On the host of any other stop, PCIe is a way too.
Job only_on_switch(const Topology& topology, const std::vector<Job>& stops) {
  std::map<PartId, int> counts;
  for (const Job& stop : stops) ++counts[only_switch_of(topology, stop)];
  counts.erase(-1);
  if (counts.empty()) return {};
  const PartId hub =
      std::ranges::max_element(counts, {}, [](const auto& each) { return each.second; })->first;
  Job gpus;
  std::set<int> hosts_of_others;
  for (const Job& stop : stops) {
    if (only_switch_of(topology, stop) == hub) {
      gpus.push_back(stop.front());
      continue;
    }
    hosts_of_others.insert(topology.part(stop.front()->part).host);
    for (const Step step : topology.fabric_steps(stop.front()->part)) {
      if (topology.head(step) == hub) return {};
    }
  }
  for (const Observation& seen : topology.description().observations) {
    const auto is_on_hub = [&](auto part) {
      return std::ranges::count(gpus, part, &Gpu::part) > 0;
    };
    if (seen.sign == Sign::peer_access_off && is_on_hub(seen.part) && is_on_hub(seen.other))
      return {};
  }
  std::erase_if(gpus, [&](const Gpu* gpu) {
    return hosts_of_others.contains(topology.part(gpu->part).host);
  });
  return gpus;
}

}  // namespace

Passengers fold_passengers(const Topology& topology, std::vector<Job>& stops, int kept) {
  if (count_of(stops) <= kept) return {};
  Job gpus = only_on_switch(topology, stops);
  if (count_of(gpus) <= kept) return {};
  const auto width = [&](const Gpu* gpu) {
    return topology.capacity(topology.fabric_steps(gpu->part)[0]);
  };
  std::ranges::stable_sort(gpus, {}, width);
  // Among equals they are spread evenly, so that they have different NICs.
  const double widest = width(gpus[kept - 1]);
  const auto first = std::ranges::lower_bound(gpus, widest, {}, width) - gpus.begin();
  const auto last = std::ranges::upper_bound(gpus, widest, {}, width) - gpus.begin() - 1;
  std::set<const Gpu*> riding(gpus.begin() + first, gpus.end());
  for (int taken = 0; taken < kept - first; ++taken) {
    riding.erase(gpus[first + taken * (last - first) / std::max<long>(1, kept - first - 1)]);
  }
  std::erase_if(stops, [&](const Job& stop) { return riding.contains(stop.front()); });
  std::erase_if(gpus, [&](const Gpu* gpu) { return riding.contains(gpu); });
  return {{riding.begin(), riding.end()}, gpus};
}

}  // namespace gputopo
