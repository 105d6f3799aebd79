// The one route of each pair. Routes are found on demand, since 1,024 GPUs have a million pairs.

#include <array>
#include <limits>

#include "gputopo/topology.hpp"
#include "model/topology_data.hpp"
#include "util/collections.hpp"

namespace gputopo {
namespace {

using Steps = std::vector<Step>;
using Data = Topology::Data;

Steps reversed(Steps steps) {
  std::ranges::reverse(steps);
  for (Step& step : steps) step.forward = !step.forward;
  return steps;
}

Steps joined(Steps first, const Steps& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

double width(const Topology& topology, const Steps& steps) {
  double narrowest = std::numeric_limits<double>::infinity();
  for (const Step step : steps) narrowest = std::min(narrowest, topology.capacity(step));
  return narrowest;
}

Route make_route(const Topology& topology, const Data& data, PathKind kind, Steps steps) {
  Route route{kind, std::move(steps)};
  if (route.steps.empty()) return route;
  route.peak = Rate{width(topology, route.steps), Origin::reported};
  for (const Step& step : route.steps) {
    route.peak->origin = std::max(route.peak->origin, data.links[step.link].peak.origin);
    const int passed = data.first_gpu[topology.head(step)];
    if (passed >= 0 && &step != &route.steps.back()) {
      route.via.push_back(data.machine.gpus[passed].index);
    }
  }
  return route;
}

// A direct link, or two links that meet in a switch. It is empty if there is neither.
Steps one_hop(const Topology& topology, const Data& data, PartId from, PartId to) {
  if (const auto direct = data.between.find({from, to}); direct != data.between.end()) {
    return {direct->second};
  }
  for (const Step up : data.fabric[from]) {
    const PartId middle = topology.head(up);
    if (topology.part(middle).kind != PartKind::fabric_switch) break;  // switches are listed first
    if (const auto down = data.between.find({middle, to}); down != data.between.end()) {
      return {up, down->second};
    }
  }
  return {};
}

// Ties go to the relay with the lowest index.
Steps widest_relay(const Topology& topology, const Data& data, PartId from, PartId to,
                   std::span<const Gpu* const> relays) {
  Steps best;
  const Gpu* best_relay = nullptr;
  if (data.fabric[from].empty() || data.fabric[to].empty()) return best;
  for (const Gpu* relay : relays) {
    if (relay->part == from || relay->part == to || relay->slice == Slice::mig) continue;
    Steps first = one_hop(topology, data, from, relay->part);
    if (first.empty()) continue;
    const Steps second = one_hop(topology, data, relay->part, to);
    if (second.empty()) continue;
    Steps path = joined(std::move(first), second);
    const double gain = best_relay ? width(topology, path) - width(topology, best) : 1;
    if (gain > 0 || (gain == 0 && relay->index < best_relay->index)) {
      best = std::move(path);
      best_relay = relay;
    }
  }
  return best;
}

// The fewest links of at least this width. `next_width` gets the widest link that was too narrow.
Steps shortest_path(const Topology& topology, PartId from, PartId to, double least_width,
                    double& next_width) {
  std::vector<std::optional<Step>> arrival(topology.parts().size());
  std::vector<PartId> queue{from};
  next_width = 0;
  for (std::size_t next = 0; next < queue.size() && !arrival[to]; ++next) {
    for (const Step step : topology.fabric_steps(queue[next])) {
      const PartId head = topology.head(step);
      if (head == from || arrival[head]) continue;
      if (topology.capacity(step) < least_width) {
        next_width = std::max(next_width, topology.capacity(step));
      } else {
        arrival[head] = step;
        queue.push_back(head);
      }
    }
  }
  Steps path;
  for (PartId at = to; arrival[at]; at = topology.head({path.back().link, !path.back().forward})) {
    path.push_back(*arrival[at]);
  }
  std::ranges::reverse(path);
  return path;
}

// Ties go to fewer hops, then to the lowest indices from the lower end. Both ways use one path.
Steps widest_path(const Topology& topology, const Data& data, PartId from, PartId to) {
  if (data.first_gpu[from] > data.first_gpu[to]) {
    return reversed(widest_path(topology, data, to, from));
  }
  Steps path;
  for (double least = std::numeric_limits<double>::infinity(); path.empty() && least > 0;) {
    path = shortest_path(topology, from, to, least, least);
  }
  return path;
}

Steps climb(const Data& data, PartId from, PartId ancestor) {
  Steps steps;
  for (PartId at = from; at != ancestor; at = *data.machine.parts[at].parent) {
    steps.push_back({data.uplink[at], false});
  }
  return steps;
}

// A GPU with C2C, NVLink or xGMI to its CPU uses that where it is wider than PCIe.
Steps to_cpu(const Topology& topology, const Data& data, PartId from) {
  Steps pcie = climb(data, from, data.root[from]);
  const auto& direct = data.host_step[from];
  return direct && topology.capacity(*direct) > width(topology, pcie) ? Steps{*direct} : pcie;
}

Route through_cpus(const Topology& topology, const Data& data, PartId from, PartId to) {
  Steps up = to_cpu(topology, data, from);
  const Steps down = to_cpu(topology, data, to);
  const PartId first = up.empty() ? from : topology.head(up.back());
  const PartId second = down.empty() ? to : topology.head(down.back());
  if (first != second) up.push_back(data.between.at({first, second}));
  return make_route(topology, data, first == second ? PathKind::phb : PathKind::sys,
                    joined(std::move(up), reversed(down)));
}

PartId common_ancestor(const Data& data, PartId a, PartId b) {
  while (a != b) {
    PartId& deeper = data.depth[a] >= data.depth[b] ? a : b;
    deeper = *data.machine.parts[deeper].parent;
  }
  return a;
}

// Such a GPU's links stand for whole routes, so they are neither counted nor chained.
bool has_given_rates(const Data& data, PartId gpu) {
  return !data.fabric[gpu].empty() &&
         data.links[data.fabric[gpu].front().link].kind == LinkKind::given;
}

Route find_route(const Topology& topology, const Data& data, const Gpu& from, const Gpu& to,
                 std::optional<std::span<const Gpu* const>> job) {
  if (from.index == to.index) return {};
  if (from.slice == Slice::mig || to.slice == Slice::mig) {
    const bool one_host = topology.part(from.part).host == topology.part(to.part).host;
    return one_host ? through_cpus(topology, data, from.part, to.part) : Route{PathKind::network};
  }
  if (from.part == to.part) return {PathKind::partition, {}, topology.part(from.part).internal};
  if (Steps hop = one_hop(topology, data, from.part, to.part); !hop.empty()) {
    const PathKind kind = hop.size() == 1 ? PathKind::direct : PathKind::switched;
    return make_route(topology, data, kind, std::move(hop));
  }
  const auto& own = data.fabric[from.part];
  if (own.empty() || has_given_rates(data, from.part))
    return topology.host_route(from.part, to.part);
  if (data.links[own.front().link].kind == LinkKind::xgmi) {
    Steps path = widest_path(topology, data, from.part, to.part);
    if (!path.empty()) return make_route(topology, data, PathKind::multi_hop, std::move(path));
    return topology.host_route(from.part, to.part);
  }
  std::vector<const Gpu*> everyone;
  if (!job) {
    for (const Gpu& gpu : topology.gpus()) everyone.push_back(&gpu);
  }
  Steps path = widest_relay(topology, data, from.part, to.part, job.value_or(everyone));
  if (!path.empty()) return make_route(topology, data, PathKind::relay, std::move(path));
  return topology.host_route(from.part, to.part);
}

}  // namespace

std::string_view name_of(PathKind kind) {
  return std::array{"self", "partition", "direct", "switch", "relay",  "multi-hop",
                    "PIX",  "PXB",       "PHB",    "SYS",    "network"}
      .at(static_cast<int>(kind));
}

Route Topology::route(const Gpu& from, const Gpu& to) const {
  return find_route(*this, *data_, from, to, std::nullopt);
}

Route Topology::route(const Gpu& from, const Gpu& to, std::span<const Gpu* const> job) const {
  return find_route(*this, *data_, from, to, job);
}

Route Topology::copy_route(const Gpu& from, const Gpu& to) const { return route(from, to, {}); }

Route Topology::host_route(PartId from, PartId to) const {
  if (from == to) return {};
  if (part(from).host != part(to).host) return {PathKind::network};
  Route over_cpus = through_cpus(*this, *data_, from, to);
  if (root_of(from) != root_of(to)) return over_cpus;
  const PartId meeting = common_ancestor(*data_, from, to);
  if (meeting == root_of(from)) return over_cpus;
  Steps steps = joined(climb(*data_, from, meeting), reversed(climb(*data_, to, meeting)));
  if (over_cpus.peak->gbps > width(*this, steps)) return over_cpus;
  const PathKind kind = steps.size() <= 2 ? PathKind::pix : PathKind::pxb;
  return make_route(*this, *data_, kind, std::move(steps));
}

std::optional<int> Topology::link_count(const Gpu& a, const Gpu& b) const {
  if (a.part == b.part || a.slice == Slice::mig || b.slice == Slice::mig) return 0;
  if (has_given_rates(*data_, a.part) || has_given_rates(*data_, b.part)) return std::nullopt;
  const Steps hop = one_hop(*this, *data_, a.part, b.part);
  if (hop.empty()) return a.fabric_unknown && b.fabric_unknown ? std::nullopt : std::optional(0);
  return std::min(links()[hop.front().link].count, links()[hop.back().link].count);
}

}  // namespace gputopo
