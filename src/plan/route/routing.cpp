#include "gputopo/routing.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "base/allowance.hpp"
#include "base/text.hpp"
#include "gputopo/error.hpp"
#include "gputopo/measured_topology.hpp"
#include "plan/measured/shared_rates.hpp"
#include "plan/rings/hops.hpp"
#include "plan/route/policies.hpp"

namespace gputopo {
namespace {

std::unordered_map<int, int> positions_of(const std::vector<int>& gpus) {
  std::unordered_map<int, int> positions;
  for (int position = 0; position < count_of(gpus); ++position)
    positions[gpus[position]] = position;
  return positions;
}

std::vector<Flow> flows_of(const std::vector<int>& gpus, const Traffic& traffic) {
  const auto ends = [](const Demand& each) { return std::pair(each.from, each.to); };
  if (!std::ranges::is_sorted(traffic, {}, ends)) {
    Traffic sorted = traffic;
    std::ranges::stable_sort(sorted, {}, ends);
    return flows_of(gpus, sorted);
  }
  const auto positions = positions_of(gpus);
  std::vector<Flow> flows;
  flows.reserve(traffic.size());
  for (const auto& [from, to, bytes] : traffic) {
    if (!positions.contains(from) || !positions.contains(to)) {
      throw InputError(fmt::format("the flow from GPU {} to GPU {} leaves the job; use GPUs {}",
                                   from, to, range_list(gpus)));
    }
    if (std::isnan(bytes) || bytes < 0 || bytes > 1e30) {
      throw InputError(fmt::format("the flow from GPU {} to GPU {} has {} bytes; give 0 to 1e30",
                                   from, to, bytes));
    }
    if (from == to || bytes == 0) continue;
    if (flows.empty() || flows.back().from != from || flows.back().to != to)
      flows.push_back({from, to});
    flows.back().bytes += bytes;
  }
  return flows;
}

SharedTimes shared_times(const Topology& topology, const std::vector<Flow>& flows) {
  SharedTimes times(topology);
  if (!is_measured(topology)) return times;
  for (const Flow& flow : flows)
    times.add(topology.gpu(flow.from).part, topology.gpu(flow.to).part, flow.bytes);
  return times;
}

std::vector<LinkLoad> link_loads(const Topology& topology, const std::vector<Flow>& flows) {
  std::vector<double> bytes(2 * topology.links().size());
  std::map<PartId, double> inside;
  for (const Flow& flow : flows) {
    for (const FlowPath& path : flow.paths) {
      for (const Step step : path.steps) bytes[step.channel()] += flow.bytes * path.share;
      if (!path.steps.empty()) continue;
      double& busiest = inside[topology.gpu(flow.from).part];
      busiest = std::max(busiest, flow.bytes);
    }
  }
  std::vector<LinkLoad> loads;
  for (int channel = 0; channel < count_of(bytes); ++channel) {
    if (bytes[channel] == 0) continue;
    const Step step = step_of(channel);
    loads.push_back({step, topology.head({step.link, !step.forward}), topology.head(step),
                     topology.links()[step.link].peak, bytes[channel]});
  }
  for (const auto& [part, busiest] : inside) {
    if (const auto& peak = topology.part(part).internal)
      loads.push_back({std::nullopt, part, part, *peak, busiest});
  }
  const SharedTimes shared = shared_times(topology, flows);
  for (LinkLoad& load : loads)
    load.seconds =
        std::max(load.bytes / (1e9 * load.peak.gbps), shared.between(load.from, load.to));
  std::ranges::stable_sort(loads, std::greater{}, &LinkLoad::seconds);
  return loads;
}

class RoutePlanner {
 public:
  RoutePlanner(const Topology& topology, RoutePlan& plan)
      : topology_(topology),
        plan_(plan),
        fabric_(topology, plan.gpus),
        problem_{fabric_, {}, std::vector<double>(fabric_.channels())} {
    std::vector<int> devices;
    for (const int gpu : plan.gpus) devices.push_back(fabric_.device_of(topology.gpu(gpu)));
    const Square<int> relays = greedy_relays(fabric_, devices);
    const auto positions = positions_of(plan.gpus);
    Allowance hops(limits::route_hops, "hops in one plan; give fewer GPUs or flows");
    problem_.transfers.reserve(plan.flows.size());
    free_flows_.reserve(plan.flows.size());
    for (Flow& flow : plan.flows) {
      const int row = positions.at(flow.from), column = positions.at(flow.to);
      const int from = devices[row], to = devices[column];
      if (from >= 0 && from == to) {
        flow.paths = {{{flow.from, flow.to}}};
      } else if (from < 0 || to < 0 || fabric_.hops(from, to) < 0) {
        send_over_pcie(flow);
      } else {
        hops.spend(fabric_.hops(from, to));
        problem_.transfers.push_back(
            {from, to, flow.bytes, first_path(from, relays(row, column), to)});
        free_flows_.push_back(&flow);
      }
    }
    const auto fixed = link_loads(topology, plan.flows);
    if (!fixed.empty()) problem_.least_seconds = fixed.front().seconds;
    const SharedTimes shared = shared_times(topology, plan.flows);
    for (const Gpu& gpu : topology.gpus())
      problem_.least_seconds = std::max(problem_.least_seconds, shared.between(gpu.part, gpu.part));
  }

  void run() {
    SplitRoutes split = split_routes(problem_);
    plan_.bound = plan_.policy_bound = split.bound;
    if (plan_.policy == RoutePolicy::relay)
      plan_.policy_bound = choose_relays(problem_, split.bound);
    if (plan_.policy != RoutePolicy::split) {
      split.paths.clear();
    } else if (split.seconds > split.bound * (1 + route_tolerance)) {
      choose_relays(problem_, split.bound);  // a search that stopped early must not lose to it
      if (problem_.seconds() <= split.seconds) split.paths.clear();
    }
    for (int i = 0; i < count_of(free_flows_); ++i) {
      Transfer& transfer = problem_.transfers[i];
      if (split.paths.empty()) {
        add_path(*free_flows_[i], std::exchange(transfer.path, {}), 1);
        continue;
      }
      for (const PathShare& share : split.paths.at({transfer.from, transfer.to}))
        add_path(*free_flows_[i], share.path, share.share);
    }
  }

 private:
  Channels first_path(int from, int relay, int to) const {
    if (relay >= 0) return fabric_.along(std::array{from, relay, to});
    if (fabric_.hops(from, to) == 1) return fabric_.along(std::array{from, to});
    return fabric_.shortest_paths(from, to, 1).front();
  }

  void send_over_pcie(Flow& flow) {
    const Gpu& from = topology_.gpu(flow.from);
    const Gpu& to = topology_.gpu(flow.to);
    const bool sliced = from.slice == Slice::mig || to.slice == Slice::mig;
    Route route = sliced ? topology_.route(from, to) : topology_.host_route(from.part, to.part);
    if (route.kind == PathKind::network) {
      throw Unavailable(fmt::format(
          "only the network joins GPU {} and GPU {}; limit the GPUs to one host or one fabric",
          flow.from, flow.to));
    }
    for (const Step step : route.steps) problem_.fixed_bytes[step.channel()] += flow.bytes;
    flow.paths = {{{flow.from, flow.to}, 1, std::move(route.steps)}};
    flow.over_pcie = true;
  }

  void add_path(Flow& flow, const Channels& channels, double share) const {
    FlowPath& path = flow.paths.emplace_back(FlowPath{{}, share});
    path.gpus.reserve(channels.size() + 1);
    path.steps.reserve(channels.size());
    path.gpus.push_back(flow.from);
    for (const int channel : channels) {
      path.steps.push_back(step_of(channel));
      if (const int gpu = fabric_.relay_after(channel); gpu >= 0) path.gpus.push_back(gpu);
    }
    path.gpus.back() = flow.to;
  }

  const Topology& topology_;
  RoutePlan& plan_;
  JobFabric fabric_;
  RouteProblem problem_;
  std::vector<Flow*> free_flows_;  // of each transfer
};

std::vector<std::string> route_warnings(const Topology& topology, const RoutePlan& plan) {
  std::vector<std::string> warnings;
  if (const auto first = std::ranges::find_if(plan.flows, &Flow::over_pcie);
      first != plan.flows.end()) {
    const auto others = std::ranges::count_if(plan.flows, &Flow::over_pcie) - 1;
    warnings.push_back(
        fmt::format("no GPU fabric among GPUs {} joins GPU {} to GPU {}, so that flow {} over PCIe",
                    range_list(plan.gpus), first->from, first->to,
                    others == 0 ? "goes" : fmt::format("and {} go", counted(others, "other"))));
  }
  if (std::ranges::any_of(plan.links, [&](const LinkLoad& load) {
        return load.step && topology.links()[load.step->link].kind == LinkKind::given;
      })) {
    warnings.emplace_back(
        is_measured(topology)
            ? "the wiring is unknown, so each GPU's flows share the rate of its best pair"
            : "a matrix does not say which pairs share wires, so each rate is taken as a link of "
              "its own");
  }
  if (!plan.links.empty() && plan.links.front().peak.origin == Origin::assumed) {
    warnings.emplace_back("the rate of the bottleneck is assumed; the topology's notes say why");
  }
  if (plan.stopped_early) {
    warnings.push_back(fmt::format("the search stopped early; no {} plan takes less than {:.6g} ms",
                                   name_of(plan.policy), 1e3 * plan.policy_bound));
  }
  return warnings;
}

}  // namespace

std::string_view name_of(RoutePolicy policy) {
  return std::array{"relay", "split", "greedy"}.at(static_cast<int>(policy));
}

RoutePlan plan_routes(const Topology& topology, const std::vector<int>& gpus,
                      const Traffic& traffic, RoutePolicy policy) {
  RoutePlan plan{policy};
  for (const Gpu* gpu : job_of(topology, gpus)) plan.gpus.push_back(gpu->index);
  plan.flows = flows_of(plan.gpus, traffic);
  RoutePlanner(topology, plan).run();
  plan.links = link_loads(topology, plan.flows);
  if (!plan.links.empty()) plan.seconds = plan.links.front().seconds;
  if (policy == RoutePolicy::greedy) plan.policy_bound = plan.seconds;
  for (double* bound : {&plan.bound, &plan.policy_bound}) {
    if (*bound * (1 + route_tolerance) >= plan.seconds) *bound = plan.seconds;
  }
  plan.stopped_early = plan.policy_bound < plan.seconds;
  append(plan.warnings, route_warnings(topology, plan));
  return plan;
}

RelayTable relay_table(const RoutePlan& plan) {
  RelayTable table;
  for (const Flow& flow : plan.flows) {
    if (flow.paths.size() != 1) {
      throw InputError(
          "a plan that splits flows has no table of relays; use the policy relay or greedy");
    }
    const auto& gpus = flow.paths.front().gpus;
    table[{flow.from, flow.to}].assign(gpus.begin() + 1, gpus.end() - 1);
  }
  return table;
}

RelayTable relay_table(const Topology& topology, const std::vector<int>& gpus) {
  return relay_table(plan_routes(topology, gpus, named_traffic("all-to-all", gpus).value()));
}

}  // namespace gputopo
