// The routes of each pair. Routes are found on demand, since 1,024 GPUs have a million pairs.

#include <array>
#include <limits>
#include <queue>

#include "base/collections.hpp"
#include "gputopo/topology.hpp"
#include "model/topology_data.hpp"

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

const Step* step_between(const Data& data, PartId from, PartId to) {
  const auto& ends = data.wired[from];
  const auto found = std::ranges::lower_bound(ends, to, {}, &std::pair<PartId, Step>::first);
  return found != ends.end() && found->first == to ? &found->second : nullptr;
}

// A direct link, or two links that meet in a switch. It is empty if there is neither.
Steps one_hop(const Topology& topology, const Data& data, PartId from, PartId to) {
  if (const Step* direct = step_between(data, from, to)) return {*direct};
  for (const Step up : data.fabric[from]) {
    const PartId middle = topology.head(up);
    if (topology.part(middle).kind != PartKind::fabric_switch) break;  // switches are listed first
    if (const Step* down = step_between(data, middle, to)) return {up, *down};
  }
  return {};
}

// Ties go to the relay with the lowest index.
Steps widest_relay(const Topology& topology, const Data& data, PartId from, PartId to,
                   std::span<const Gpu* const> relays) {
  Steps best;
  const Gpu* best_relay = nullptr;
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

// The GPUs one hop away.
std::vector<const Gpu*> neighbours_of(const Topology& topology, const Data& data, PartId gpu) {
  std::vector<const Gpu*> neighbours;
  const auto add = [&](PartId part) {
    neighbours.push_back(&topology.gpus()[data.first_gpu[part]]);
  };
  for (const Step step : data.fabric[gpu]) {
    const PartId head = topology.head(step);
    if (data.first_gpu[head] >= 0) {
      add(head);
      continue;
    }
    for (const Step down : data.fabric[head]) add(topology.head(down));
  }
  return neighbours;
}

// The width of the widest path between two parts of one fabric.
double best_width(const Topology& topology, const Data& data, PartId from, PartId to) {
  std::vector<double> widths(data.fabric_sizes[data.seat[from].fabric]);
  std::priority_queue<std::pair<double, PartId>> queue;
  queue.emplace(std::numeric_limits<double>::infinity(), from);
  while (queue.top().second != to) {
    const auto [reached, at] = queue.top();
    queue.pop();
    if (reached < widths[data.seat[at].place]) continue;
    for (const Step step : data.fabric[at]) {
      const PartId head = topology.head(step);
      const double through = std::min(reached, topology.capacity(step));
      if (through <= widths[data.seat[head].place]) continue;
      widths[data.seat[head].place] = through;
      queue.emplace(through, head);
    }
  }
  return queue.top().first;
}

// Ties go to fewer hops, then to the lowest indices from the lower end. Both ways use one path.
Steps widest_path(const Topology& topology, const Data& data, PartId from, PartId to) {
  if (data.first_gpu[from] > data.first_gpu[to]) {
    return reversed(widest_path(topology, data, to, from));
  }
  const double least = best_width(topology, data, from, to);
  std::vector<const Step*> arrivals(data.fabric_sizes[data.seat[from].fabric]);
  const auto arrival = [&](PartId part) -> const Step*& { return arrivals[data.seat[part].place]; };
  std::vector<PartId> queue{from};
  for (std::size_t next = 0; !arrival(to); ++next) {
    for (const Step& step : data.fabric[queue[next]]) {
      const PartId head = topology.head(step);
      if (head == from || arrival(head) || topology.capacity(step) < least) continue;
      arrival(head) = &step;
      queue.push_back(head);
    }
  }
  Steps path;
  for (PartId at = to; at != from; at = topology.head({path.back().link, !path.back().forward})) {
    path.push_back(*arrival(at));
  }
  std::ranges::reverse(path);
  return path;
}

// Every path that is as wide and as short as `model`, up to a number that no real board reaches.
std::vector<Steps> paths_like(const Topology& topology, const Data& data, PartId from, PartId to,
                              const Steps& model) {
  constexpr std::size_t most_paths = 32;
  const double least = width(topology, model);
  std::vector<int> hops_left(data.fabric_sizes[data.seat[to].fabric], -1);
  const auto left = [&](PartId part) -> int& { return hops_left[data.seat[part].place]; };
  left(to) = 0;
  std::vector<PartId> queue{to};
  for (std::size_t next = 0; left(from) < 0; ++next) {
    for (const Step step : data.fabric[queue[next]]) {
      if (left(topology.head(step)) >= 0 || topology.capacity(step) < least) continue;
      left(topology.head(step)) = left(queue[next]) + 1;
      queue.push_back(topology.head(step));
    }
  }
  std::vector<Steps> paths;
  const auto extend = [&](const auto& again, PartId at, const Steps& path) -> void {
    if (at == to) return paths.push_back(path);
    for (const Step step : data.fabric[at]) {
      if (paths.size() < most_paths && topology.capacity(step) >= least &&
          left(topology.head(step)) == left(at) - 1) {
        again(again, topology.head(step), joined(path, {step}));
      }
    }
  };
  extend(extend, from, {});
  return paths;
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
  if (first != second) up.push_back(*step_between(data, first, second));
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
  if (from.slice == Slice::mig || to.slice == Slice::mig) return topology.staged_route(from, to);
  if (from.part == to.part) return {PathKind::partition, {}, topology.part(from.part).internal};
  if (Steps hop = one_hop(topology, data, from.part, to.part); !hop.empty()) {
    const PathKind kind = hop.size() == 1 ? PathKind::direct : PathKind::switched;
    return make_route(topology, data, kind, std::move(hop));
  }
  const auto& own = data.fabric[from.part];
  if (own.empty() || data.seat[from.part].fabric != data.seat[to.part].fabric ||
      has_given_rates(data, from.part)) {
    return topology.host_route(from.part, to.part);
  }
  if (data.links[own.front().link].kind == LinkKind::xgmi) {
    return make_route(topology, data, PathKind::multi_hop,
                      widest_path(topology, data, from.part, to.part));
  }
  // Every relay is a neighbour, and a large job has far more GPUs than those.
  Steps path =
      widest_relay(topology, data, from.part, to.part, neighbours_of(topology, data, from.part));
  if (job && !path.empty()) path = widest_relay(topology, data, from.part, to.part, *job);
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

std::vector<Route> Topology::equal_routes(const Gpu& from, const Gpu& to,
                                          std::span<const Gpu* const> job) const {
  std::vector<Route> routes{route(from, to, job)};
  const PathKind kind = routes.front().kind;
  const Steps usual = routes.front().steps;
  const auto add = [&](Steps path) {
    if (width(*this, path) < width(*this, usual) || std::ranges::count(routes, path, &Route::steps))
      return;
    routes.push_back(make_route(*this, *data_, kind, std::move(path)));
  };
  if (kind == PathKind::relay) {
    for (const Gpu* const& relay : job) {
      Steps path = widest_relay(*this, *data_, from.part, to.part, {&relay, 1});
      if (!path.empty()) add(std::move(path));
    }
  } else if (kind == PathKind::multi_hop) {
    const auto [low, high] = std::minmax(from.part, to.part);
    for (Steps& path : paths_like(*this, *data_, low, high, usual)) {
      add(low == from.part ? std::move(path) : reversed(std::move(path)));
    }
  }
  return routes;
}

Route Topology::staged_route(const Gpu& from, const Gpu& to) const {
  const bool one_host = part(from.part).host == part(to.part).host;
  return one_host ? through_cpus(*this, *data_, from.part, to.part) : Route{PathKind::network};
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
