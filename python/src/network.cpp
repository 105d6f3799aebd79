#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>

#include "render/network.hpp"

#include "bindings.hpp"
#include "gputopo/ops/pairs.hpp"
#include "render/hosts.hpp"

namespace gputopo::python {
namespace {

// For pickle. Only a loaded network is kept in a result.
using RateState = std::pair<std::string, std::optional<double>>;
using HostPortState =
    std::tuple<std::optional<int>, int, int, std::string, int, std::uint64_t, RateState>;
using SourceState =
    std::tuple<std::string, bool, bool, Texts, std::vector<std::pair<std::string, int>>,
               std::vector<std::tuple<std::string, std::uint64_t, bool>>,
               std::vector<HostPortState>, std::vector<std::tuple<int, int, int, int, RateState>>>;

SourceState state_of(const ops::NetworkSource& source) {
  const Network network = ops::open_network(source);
  const Cabling& cabling = network.cabling();
  SourceState state{cabling.name,
                    cabling.physical,
                    cabling.open_top,
                    Texts(cabling.notes.begin(), cabling.notes.end()),
                    {},
                    {},
                    {},
                    {}};
  auto& [name, physical, open_top, notes, hosts, switches, ports, cables] = state;
  for (const NetworkHost& host : cabling.hosts)
    hosts.emplace_back(host.name, static_cast<int>(host.role));
  for (const NetworkSwitch& each : cabling.switches)
    switches.emplace_back(each.name, each.guid, each.listed);
  for (const auto& [host, leaf, leaf_port, device, number, guid, rate] : cabling.ports)
    ports.emplace_back(host, leaf, leaf_port, device, number, guid,
                       RateState{rate.name, rate.gbps});
  for (const auto& [a, b, a_port, b_port, rate] : cabling.cables)
    cables.emplace_back(a, b, a_port, b_port, RateState{rate.name, rate.gbps});
  return state;
}

ops::NetworkSource source_from(const SourceState& state) {
  const auto& [name, physical, open_top, notes, hosts, switches, ports, cables] = state;
  Cabling cabling{.name = name,
                  .physical = physical,
                  .open_top = open_top,
                  .roles_known = true,
                  .notes = {notes.begin(), notes.end()}};
  for (const auto& [host, role] : hosts)
    cabling.hosts.push_back({host, static_cast<HostRole>(role)});
  for (const auto& [label, guid, listed] : switches)
    cabling.switches.push_back({label, guid, listed});
  for (const auto& [host, leaf, leaf_port, device, number, guid, rate] : ports)
    cabling.ports.push_back(
        {host, leaf, leaf_port, device, number, guid, {rate.first, rate.second}});
  for (const auto& [a, b, a_port, b_port, rate] : cables)
    cabling.cables.push_back({a, b, a_port, b_port, {rate.first, rate.second}});
  return {.network = Network(std::move(cabling))};
}

ops::NetworkSource opened(ops::NetworkSource source) {
  source.network = ops::open_network(source);
  return source;
}

std::string network_json(const ops::NetworkSource& source) {
  const Network network = ops::open_network(source);
  return to_json(network).add("text", to_text(network, as_argument)).dump();
}

std::pair<std::string, Messages> export_network_text(const ops::NetworkSource& source,
                                                     const std::string& format) {
  const Exported exported = ops::export_network({source, format});
  return {exported.content, exported.warnings};
}

// The environment is read while the GIL keeps other threads from changing it.
std::string nodes_json(const ops::NetworkSource& source, const std::optional<ops::HostList>& among,
                       const std::optional<ops::HostList>& exclude, std::optional<int> count,
                       int segment) {
  const ops::NodesRequest request{source, among, exclude, count, segment};
  return interruptibly([request] {
    const HostChoice choice = ops::choose_nodes(request);
    return with_warnings(to_json(choice), choice.warnings);
  });
}

std::string pairs_json(const ops::NetworkSource& source, const std::optional<ops::HostList>& among,
                       const std::optional<ops::HostList>& exclude,
                       const std::vector<ops::ResultSource>& after, bool all) {
  const ops::PairsRequest request{source, among, exclude, after, all};
  return interruptibly([request] {
    const PairPlan plan = ops::choose_pairs(request);
    return with_warnings(to_json(plan), plan.warnings);
  });
}

}  // namespace

void bind_network(nb::module_& core) {
  nb::class_<ops::NetworkSource>(core, "NetworkSource")
      .def("__getstate__", state_of)
      .def("__setstate__", [](ops::NetworkSource* place, const SourceState& state) {
        new (place) ops::NetworkSource(source_from(state));
      });
  core.def("network_source", [](const std::string& name, const std::string& names) {
    return ops::NetworkSource{name, {names}};
  });
  core.def("open_network", long_call(opened));
  core.def("network_json", long_call(network_json));
  core.def("network_format_of", ops::network_format_of);
  core.def("export_network", long_call(export_network_text));
  core.def("nodes", nodes_json);
  core.def("pairs", pairs_json);
}

}  // namespace gputopo::python
