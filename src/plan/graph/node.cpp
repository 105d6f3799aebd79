#include "plan/graph/node.hpp"

#include <fmt/format.h>

#include <array>
#include <set>

#include "base/collections.hpp"
#include "base/message.hpp"
#include "base/text.hpp"
#include "gputopo/error.hpp"
#include "plan/graph/listed_graph.hpp"
#include "plan/rings/ring_routes.hpp"

namespace gputopo::nccl_graph {
namespace {

constexpr std::array<std::string_view, 9> path_keywords{"LOC", "NVL", "NVB", "PIX", "PXB",
                                                        "P2C", "PXN", "PHB", "SYS"};
constexpr int host_shift = 56;

int chosen_kind(const Cluster& cluster, std::optional<int> kind) {
  const int kinds = count_of(cluster.kinds());
  if (!kind && kinds > 1) {
    throw InputError(
        say("a graph file describes one kind of node, and the cluster has {}; choose with {}, from "
            "0 for that of {} to {}",
            kinds, Option::kind, Option::topology, kinds - 1));
  }
  if (kind && (*kind < 0 || *kind >= kinds)) {
    throw InputError(
        say("there is no kind {} of node; give {} below {}", *kind, Option::kind, kinds));
  }
  return kind.value_or(0);
}

// A library drives one network, and takes plain Ethernet only where there is no other.
std::vector<int> ports_in_use(const Topology& topology, int host) {
  std::vector<int> ports;
  for (int port = 0; port < count_of(topology.nics()); ++port) {
    const Nic& nic = topology.nics()[port];
    if (topology.part(nic.part).host == host && nic.state != PortState::down &&
        nic.kind != NicKind::virtual_interface) {
      ports.push_back(port);
    }
  }
  const auto is_ethernet = [&](int port) {
    return topology.nics()[port].kind == NicKind::ethernet;
  };
  const auto is_rdma = [&](int port) {
    return !is_ethernet(port) && topology.nics()[port].kind != NicKind::unknown;
  };
  if (std::ranges::any_of(ports, is_rdma)) std::erase_if(ports, is_ethernet);
  return ports;
}

// The libraries' logs write a port as `mlx5_0:1`.
int port_named(const Topology& topology, int host, const std::string& name) {
  for (int port = 0; port < count_of(topology.nics()); ++port) {
    const Nic& nic = topology.nics()[port];
    if (topology.part(nic.part).host != host) continue;
    if (name == nic.name || name == fmt::format("{}:{}", nic.name, nic.port)) return port;
  }
  throw InputError(say("{}: {} has no NIC {}; 'gputopo show' lists the names", Option::nets,
                       topology.name(), in_quotes(name)));
}

}  // namespace

std::string_view keyword_of(PathType type) { return path_keywords.at(static_cast<int>(type)); }

std::optional<PathType> path_type_named(std::string_view text, GraphDialect dialect) {
  for (int type = 0; type < count_of(path_keywords); ++type) {
    if (PathType(type) == PathType::p2c && dialect == GraphDialect::rccl) continue;
    if (text.starts_with(path_keywords.at(type))) return PathType(type);
  }
  return std::nullopt;
}

PathType type_of_path(PathKind kind) {
  switch (kind) {
    case PathKind::self: return PathType::loc;
    case PathKind::partition:
    case PathKind::direct:
    case PathKind::switched: return PathType::nvl;
    case PathKind::relay: return PathType::nvb;
    case PathKind::pix: return PathType::pix;
    case PathKind::pxb: return PathType::pxb;
    case PathKind::phb: return PathType::phb;
    default: return PathType::sys;
  }
}

bool reaches_gpu_memory(const Nic& nic) {
  return !nic.no_gpu_direct && nic.kind != NicKind::ethernet &&
         nic.kind != NicKind::virtual_interface;
}

bool allows_ll128(int sm, PathType intra, PathType inter) {
  return sm >= 70 && intra <= PathType::nvb && inter <= (sm >= 90 ? PathType::pxn : PathType::pxb);
}

Crossing crossing_of(const std::vector<Ring>& channels) {
  if (std::ranges::all_of(channels, [](const Ring& ring) { return ring.nic_in == ring.nic_out; }))
    return Crossing::none;
  if (channels.size() % 2 == 1) return Crossing::free;
  for (std::size_t i = 0; i < channels.size(); ++i) {
    if (channels[i].nic_out != channels[i ^ 1].nic_in) return Crossing::free;
  }
  return Crossing::mirrored;
}

bool keeps_rails(Crossing crossing, int nodes) {
  return crossing == Crossing::none || (crossing == Crossing::mirrored && nodes % 2 == 0);
}

std::array<int, 2> senders_of(const std::vector<int>& gpus, int pattern) {
  if (pattern == ring_pattern) return {gpus.back(), gpus.back()};
  const int second = gpus[gpus.size() > 1 ? 1 : 0];
  return {pattern == split_tree ? second : gpus.front(),
          pattern == plain_tree ? gpus.front() : second};
}

std::map<int, int> net_numbers(const Topology& topology, int host) {
  std::map<int, int> numbers;
  std::set<int> taken;
  for (int port = 0; port < count_of(topology.nics()); ++port) {
    const Nic& nic = topology.nics()[port];
    if (topology.part(nic.part).host == host && nic.nccl_index)
      taken.insert(numbers[port] = *nic.nccl_index);
  }
  int number = 0;
  for (const int port : ports_in_use(topology, host)) {
    if (numbers.contains(port)) continue;
    while (!taken.insert(number).second) ++number;
    numbers[port] = number;
  }
  return numbers;
}

Node::Node(const Cluster& cluster, const GraphOptions& options)
    : kind_(chosen_kind(cluster, options.kind)),
      topology_(cluster.kinds()[kind_].topology),
      gpus_(cluster.kinds()[kind_].gpus),
      nodes_(cluster.nodes()) {
  for (const int index : gpus_) {
    const Gpu& gpu = topology_.gpu(index);
    if (gpu.slice == Slice::mig) {
      throw Unavailable(
          say("GPU {} is a MIG slice, which a graph file cannot name; leave it out of {}", index,
              Option::gpus));
    }
    job_.push_back(&gpu);
    const auto sm = gpu.arch.starts_with("sm_") ? parse_int(gpu.arch.substr(3)) : std::nullopt;
    sm_ = std::min(sm_, sm.value_or(0));
    if (const int host = topology_.part(gpu.part).host; !has(hosts_, host)) hosts_.push_back(host);
  }
  const bool amd = std::ranges::any_of(job_, [](auto* gpu) { return gpu->vendor == Vendor::amd; });
  dialect_ = options.dialect.value_or(amd ? GraphDialect::rccl : GraphDialect::nccl);
  const int most_gpus = dialect_ == GraphDialect::nccl ? 72 : 64;
  if (count_of(gpus_) > most_gpus) {
    throw Unavailable(
        fmt::format("the library takes at most {} GPUs as one node, and the job has {}", most_gpus,
                    gpus_.size()));
  }
  if (dialect_ == GraphDialect::rccl && hosts() > 1) {
    throw Unavailable(say("RCCL takes one host as a node; give {} of one host, and {}",
                          Option::gpus, Option::nodes));
  }
  for (const int host : hosts_) number_nets(host, options.nets);
  if (!networked() || dialect_ == GraphDialect::rccl) return;
  find_own_nets();
  find_relays();
}

void Node::number_nets(int host, const std::vector<std::string>& names) {
  for (int number = 0; number < count_of(names); ++number) {
    const int port = port_named(topology_, host, names[number]);
    if (!net_devs_.emplace(port, on_host(host, number)).second) {
      throw InputError(say("{} repeats {}; name it once", Option::nets, in_quotes(names[number])));
    }
  }
  if (!names.empty()) return;
  for (const auto& [port, number] : net_numbers(topology_, host)) {
    net_devs_[port] = on_host(host, number);
    if (topology_.nics()[port].nccl_index) continue;
    const std::string entry = fmt::format("[{}]{}", number, printable(topology_.nics()[port].name));
    if (!has(guessed_, entry)) guessed_.push_back(entry);
  }
}

std::uint64_t Node::on_host(int host, int number) const {
  const auto position =
      static_cast<std::uint64_t>(std::ranges::find(hosts_, host) - hosts_.begin());
  return position << host_shift | static_cast<std::uint64_t>(number);
}

std::uint64_t Node::gpu_dev(int index) const {
  const Gpu& gpu = topology_.gpu(index);
  return on_host(topology_.part(gpu.part).host, gpu.host_index.value_or(index));
}

std::optional<int> Node::gpu_with_dev(std::uint64_t dev) const {
  const auto found = std::ranges::find(gpus_, dev, [&](int index) { return gpu_dev(index); });
  return found == gpus_.end() ? std::nullopt : std::optional(*found);
}

std::optional<std::uint64_t> Node::net_dev(int nic) const {
  const auto found = net_devs_.find(nic);
  return found == net_devs_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<int> Node::nic_with_dev(std::uint64_t dev) const {
  for (const auto& [nic, own] : net_devs_) {
    if (own == dev) return nic;
  }
  return std::nullopt;
}

bool Node::may_have_net(std::uint64_t dev) const {
  const std::uint64_t position = dev >> host_shift;
  if (guessed_.empty() || position >= hosts_.size()) return false;
  const auto ports = std::ranges::count(topology_.nics(), hosts_[position], [&](const Nic& nic) {
    return topology_.part(nic.part).host;
  });
  return dev < on_host(hosts_[position], static_cast<int>(ports));
}

Message Node::net_guess() const {
  if (guessed_.empty()) return "";
  return say(
      "the source does not tell how the library numbers its nets, so {} is assumed; compare the "
      "'Using' line of NCCL_DEBUG=INFO, and give {} if it differs",
      join(guessed_, " "), Option::nets);
}

Route Node::hop(int from, int to) const {
  const Gpu& sender = topology_.gpu(from);
  const Gpu& receiver = topology_.gpu(to);
  // Of equal relays, NCCL takes the one with the widest link to the receiver.
  const std::vector<Route> routes = job_routes(topology_, sender, receiver, job_);
  const Route& route = *std::ranges::max_element(routes, {}, [&](const Route& each) {
    return each.steps.empty() ? 0 : topology_.capacity(each.steps.back());
  });
  // RCCL does not relay.
  return route.kind == PathKind::multi_hop ? topology_.host_route(sender.part, receiver.part)
                                           : route;
}

NetRoute Node::net_route(int gpu, int nic, bool sends) const {
  const PartId device = topology_.gpu(gpu).part;
  const Nic& port = topology_.nics()[nic];
  const PartId from = sends ? device : port.part;
  const PartId to = sends ? port.part : device;
  Route route = topology_.host_route(from, to);
  if (route.kind <= PathKind::pxb && !reaches_gpu_memory(port)) {
    route = topology_.host_route(from, topology_.root_of(device));
    append(route.steps, topology_.host_route(topology_.root_of(device), to).steps);
    route.kind = PathKind::phb;
  }
  const auto is_c2c = [&](Step step) { return topology_.links()[step.link].kind == LinkKind::c2c; };
  const bool by_c2c = route.kind == PathKind::phb && own_nets_.contains({gpu, nic}) &&
                      std::ranges::any_of(route.steps, is_c2c);
  const PathType type = by_c2c ? PathType::p2c : type_of_path(route.kind);
  return {std::move(route), type};
}

// The widest paths, and of those the nearest.
void Node::find_own_nets() {
  for (const Gpu* gpu : job_) {
    std::map<std::pair<double, PathKind>, std::vector<int>> ranked;
    for (const auto& [nic, dev] : net_devs_) {
      const Nic& port = topology_.nics()[nic];
      if (topology_.root_of(port.part) != topology_.root_of(gpu->part)) continue;
      const Route route = topology_.host_route(gpu->part, port.part);
      const double width =
          port.peak && route.peak ? std::min(port.peak->gbps, route.peak->gbps) : 0;
      ranked[{-width, route.kind}].push_back(nic);
    }
    if (ranked.empty()) continue;
    for (const int nic : ranked.begin()->second) own_nets_.emplace(gpu->index, nic);
  }
}

// NICs that have the same nearest GPUs take them in turn.
void Node::find_relays() {
  std::map<std::vector<int>, std::size_t> turns;
  for (const auto& [nic, dev] : net_devs_) {
    if (!reaches_gpu_memory(topology_.nics()[nic])) continue;
    std::map<PathType, std::vector<int>> by_type;
    for (const int gpu : gpus_) {
      if (own_nets_.contains({gpu, nic})) by_type[net_route(gpu, nic, true).type].push_back(gpu);
    }
    if (by_type.empty()) continue;
    const auto& [type, nearest] = *by_type.begin();
    if (type <= PathType::p2c) relays_[nic] = nearest[turns[nearest]++ % nearest.size()];
  }
}

std::optional<int> Node::relay_to(int nic, int gpu) const {
  const auto found = relays_.find(nic);
  if (found == relays_.end()) return std::nullopt;
  const NetRoute own = net_route(gpu, nic, true);
  if (own.type < PathType::pxn || own.route.kind == PathKind::network ||
      type_of_path(hop(gpu, found->second).kind) != PathType::nvl) {
    return std::nullopt;
  }
  return found->second;
}

struct Node::Tally {
  Demand demand;
  // Shares by link direction, or below zero by port direction, each over its capacity.
  std::map<int, double> busy;

  void add(const Topology& topology, const Route& route, double share) {
    for (const Step step : route.steps) busy[step.channel()] += share / topology.capacity(step);
  }
};

void Node::add_hop(Tally& tally, int from, int to, double share) const {
  if (from == to) return;
  const Route route = hop(from, to);
  tally.demand.intra = std::max(tally.demand.intra, type_of_path(route.kind));
  tally.add(topology_, route, share);
}

void Node::add_net_hop(Tally& tally, int gpu, int nic, bool sends, double share) const {
  const Nic& port = topology_.nics()[nic];
  const auto [route, type] = net_route(gpu, nic, sends);
  tally.demand.inter = std::max(tally.demand.inter, type);
  tally.add(topology_, route, share);
  if (port.peak) tally.busy[-1 - 2 * nic - (sends ? 1 : 0)] += share / port.peak->gbps;
}

Demand Node::demand(const std::vector<Ring>& channels, int pattern) const {
  Tally tally;
  const double share = 1.0 / static_cast<double>(channels.size());
  for (const Ring& channel : channels) {
    const std::vector<int>& gpus = channel.gpus;
    for (int at = 1; at < count_of(gpus); ++at) add_hop(tally, gpus[at - 1], gpus[at], share);
    if (!networked() && pattern == ring_pattern) add_hop(tally, gpus.back(), gpus.front(), share);
    if (!channel.nic_in || !channel.nic_out) continue;
    add_net_hop(tally, gpus.front(), *channel.nic_in, false, share);
    for (const int gpu : senders_of(gpus, pattern)) {
      const int sender = relay_to(*channel.nic_out, gpu).value_or(gpu);
      add_hop(tally, gpu, sender, share / 2);
      add_net_hop(tally, sender, *channel.nic_out, true, share / 2);
    }
  }
  double busiest = 0;
  for (const auto& [direction, time] : tally.busy) busiest = std::max(busiest, time);
  if (busiest > 0) tally.demand.peak = 1 / busiest;
  return tally.demand;
}

}  // namespace gputopo::nccl_graph
