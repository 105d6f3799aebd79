#include <nanobind/stl/variant.h>

#include "render/network.hpp"

#include "bindings.hpp"
#include "gputopo/ops/network.hpp"

namespace gputopo::python {
namespace {

ops::NetworkSource opened(ops::NetworkSource source) {
  source.network = ops::open_network(source);
  return source;
}

std::string network_json(const ops::NetworkSource& source) {
  const Network network = ops::open_network(source);
  return to_json(network).add("text", to_text(network, as_argument)).dump();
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

}  // namespace

void bind_network(nb::module_& core) {
  const nb::class_<ops::NetworkSource> source(core, "NetworkSource");
  core.def("network_source", [](const std::string& name, const std::string& names) {
    return ops::NetworkSource{name, {names}};
  });
  core.def("open_network", long_call(opened));
  core.def("network_json", long_call(network_json));
  core.def("nodes", nodes_json);
}

}  // namespace gputopo::python
