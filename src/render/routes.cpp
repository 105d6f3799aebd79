#include "render/results.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/collections.hpp"
#include "base/message.hpp"
#include "base/text.hpp"
#include "gputopo/measured_topology.hpp"
#include "render/plans_text.hpp"
#include "render/table.hpp"
#include "render/topology_text.hpp"

namespace gputopo {
namespace {

constexpr int most_route_rows = 64;
constexpr int rows_of_a_long_list = 16;

std::string route_size(double bytes) {
  if (bytes >= 1e8) return figure(bytes / 1e9) + " GB";
  if (bytes >= 1e6) return figure(bytes / 1e6) + " MB";
  return bytes >= 1e3 ? figure(bytes / 1e3) + " kB" : figure(bytes) + " B";
}

// Switches have no numbers of their own, so they are counted in the machine's order.
std::vector<std::string> link_end_names(const Topology& topology) {
  std::vector<std::vector<int>> gpus(topology.parts().size());
  for (const Gpu& gpu : topology.gpus()) gpus[gpu.part].push_back(gpu.index);
  std::vector<std::string> names;
  std::map<PartKind, int> seen;
  for (const Part& part : topology.parts()) {
    const int number = seen[part.kind]++;
    const auto& own = gpus[names.size()];
    std::string name =
        fmt::format("PCIe switch {}", part.bus_id ? part.bus_id->str() : std::to_string(number));
    if (part.kind == PartKind::gpu) name = own.empty() ? "hidden GPU" : "GPU " + range_list(own);
    if (part.kind == PartKind::numa) name = fmt::format("NUMA {}", part.numa.value_or(number));
    if (part.kind == PartKind::fabric_switch)
      name = number == 0 ? "NVSwitch" : fmt::format("NVSwitch {}", number);
    names.push_back(std::move(name));
  }
  return names;
}

std::string_view load_kind(const Topology& topology, const LinkLoad& load) {
  return load.step ? name_of(topology.links()[load.step->link].kind) : "partition";
}

std::string load_name(const std::vector<std::string>& names, const LinkLoad& load) {
  return load.step ? names[load.from] + " > " + names[load.to] : "inside " + names[load.from];
}

int bottleneck_count(const RoutePlan& plan) {
  return static_cast<int>(std::ranges::count_if(
      plan.links, [&](const LinkLoad& load) { return load.seconds >= plan.seconds * (1 - 1e-6); }));
}

int rows_shown(int rows, bool everything) {
  return everything || rows <= most_route_rows ? rows : rows_of_a_long_list;
}

std::string flow_paths_text(const Flow& flow) {
  std::vector<std::string> paths;
  for (const FlowPath& path : flow.paths) {
    std::vector<std::string> stops;
    for (const int gpu : path.gpus) stops.push_back(std::to_string(gpu));
    paths.push_back(join(stops, " > "));
    if (flow.paths.size() > 1) paths.back() += fmt::format(" ({}%)", figure(100 * path.share));
  }
  return join(paths, ", ") + (flow.over_pcie ? " over PCIe" : "");
}

Message flow_table(const RoutePlan& plan, bool everything) {
  const bool all = everything || count_of(plan.flows) <= rows_of_a_long_list;
  std::vector<const Flow*> listed;
  for (const Flow& flow : plan.flows) {
    if (all || flow.over_pcie || flow.paths.size() > 1 || flow.paths.front().gpus.size() > 2)
      listed.push_back(&flow);
  }
  std::vector<TableRow> rows{{"From", "To", "Size", "Paths"}};
  const int shown = rows_shown(count_of(listed), everything);
  for (const Flow* flow : std::span(listed).first(shown)) {
    rows.push_back({std::to_string(flow->from), std::to_string(flow->to), route_size(flow->bytes),
                    flow_paths_text(*flow)});
  }
  Message text = listed.empty() ? "" : format_table(rows);
  if (shown < count_of(listed))
    text += say("... and {} more; {} lists them\n", count_of(listed) - shown, Option::all);
  if (const int direct = count_of(plan.flows) - count_of(listed); direct > 0) {
    text += fmt::format("Direct, with no relay: {}\n", counted(direct, "flow"));
  }
  return text;
}

Message load_table(const Topology& topology, const RoutePlan& plan,
                   const std::vector<std::string>& names, bool everything) {
  std::vector<TableRow> rows{{"Link", "Kind", "GB/s", "Load", "Time"}};
  const int shown = rows_shown(count_of(plan.links), everything);
  for (const LinkLoad& load : std::span(plan.links).first(shown)) {
    rows.push_back({load_name(names, load), std::string(load_kind(topology, load)),
                    format_rate(load.peak), route_size(load.bytes), format_duration(load.seconds)});
  }
  if (shown == count_of(plan.links)) return format_table(rows);
  return format_table(rows) + say("... and {} more, of at most {}; {} lists them\n",
                                  count_of(plan.links) - shown,
                                  format_duration(plan.links[shown].seconds), Option::all);
}

// Most are whole, and those are far quicker to write.
void append_number(std::string& text, double value) {
  if (value != std::floor(value) || value >= 1e15) {
    text += fmt::to_string(value);
    return;
  }
  const fmt::format_int digits(static_cast<std::int64_t>(value));
  text.append(digits.data(), digits.size());
}

// An all-to-all has a flow for each pair, and so too many for a Json each.
void append_flow(std::string& text, const Flow& flow) {
  append_number(text += R"({"from": )", flow.from);
  append_number(text += R"(, "to": )", flow.to);
  append_number(text += R"(, "bytes": )", flow.bytes);
  text +=
      flow.over_pcie ? R"(, "over_pcie": true, "paths": [)" : R"(, "over_pcie": false, "paths": [)";
  for (const FlowPath& path : flow.paths) {
    text += &path == flow.paths.data() ? R"({"gpus": [)" : R"(, {"gpus": [)";
    append_number(text, path.gpus.front());
    for (const int gpu : std::span(path.gpus).subspan(1)) append_number(text += ", ", gpu);
    append_number(text += R"(], "share": )", path.share);
    text += '}';
  }
  text += "]}";
}

}  // namespace

Message to_text(const ops::Routed& routed, bool everything) {
  const Topology& topology = routed.topology;
  const RoutePlan& plan = routed.plan;
  if (plan.links.empty()) return "No data moves between GPUs.\n";
  const auto names = link_end_names(topology);
  const LinkLoad& slowest = plan.links.front();
  const int ties = bottleneck_count(plan) - 1;
  return say(
      "GPUs {}, {}, policy {}: {}\nLower bound for any policy: {}\nBottleneck: {}, with {} at {} "
      "GB/s{}\n\n{}\n{}",
      range_list(plan.gpus), counted(count_of(plan.flows), "flow"), name_of(plan.policy),
      format_duration(plan.seconds), format_duration(plan.bound), load_name(names, slowest),
      route_size(slowest.bytes), format_rate(slowest.peak),
      ties > 0 ? fmt::format(", and {} as slow", counted(ties, "other link")) : "",
      flow_table(plan, everything), load_table(topology, plan, names, everything));
}

Json to_json(const ops::Routed& routed) {
  const Topology& topology = routed.topology;
  const RoutePlan& plan = routed.plan;
  const auto names = link_end_names(topology);
  Json::Rows flows{plan.flows.size(), [&plan](std::string& text, std::size_t flow) {
                     append_flow(text, plan.flows[flow]);
                   }};
  Json::Array links;
  const int bottlenecks = bottleneck_count(plan);
  for (const LinkLoad& load : plan.links) {
    links.push_back(
        Json::object({{"from", names[load.from]},
                      {"to", names[load.to]},
                      {"kind", load_kind(topology, load)},
                      {"peak", load.peak.gbps},
                      {"peak_origin", is_measured(topology) && load.peak.origin == Origin::reported
                                          ? "measured"
                                          : name_of(load.peak.origin)},
                      {"bytes", load.bytes},
                      {"seconds", load.seconds},
                      {"bottleneck", count_of(links) < bottlenecks}}));
  }
  Json result = result_object();
  result.add("policy", name_of(plan.policy)).add("gpus", plan.gpus).add("seconds", plan.seconds);
  result.add("bound", plan.bound)
      .add("policy_bound", plan.policy_bound)
      .add("stopped_early", plan.stopped_early);
  result.add("flows", std::move(flows))
      .add("links", std::move(links))
      .add("warnings", plan.warnings);
  if (is_measured(topology)) result.add("measured", true);
  return result;
}

}  // namespace gputopo
