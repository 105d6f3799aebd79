// How high each switch is.

#include <fmt/format.h>

#include "base/collections.hpp"
#include "base/text.hpp"
#include "gputopo/error.hpp"
#include "model/network/network_data.hpp"

namespace gputopo {
namespace {

// Unnamed ports count only where they are the greater part, since some are for management.
std::vector<int> compute_ports_by_switch(const Network::Data& data) {
  const auto& ports = data.cabling.ports;
  const bool mostly_unnamed = 2 * data.cabling.unnamed_ports() > count_of(ports);
  std::vector<int> counts(data.cabling.switches.size());
  for (const HostPort& port : ports) {
    if (port.host ? data.shapes_tiers(*port.host) : mostly_unnamed) ++counts[port.leaf];
  }
  return counts;
}

// A few hosts may hang on a spine, which shows by the far fuller switches around it.
bool is_leaf(const Network::Data& data, const std::vector<int>& ports, int position) {
  std::vector<int> fuller;
  for (const int cable : data.switch_cables[position]) {
    const int other = data.far_end(cable, position);
    if (ports[other] > 2 * ports[position]) fuller.push_back(other);
  }
  return ports[position] > 0 && sorted_unique(fuller).size() < 2;
}

void find_distances(Network::Data& data) {
  const std::vector<int> ports = compute_ports_by_switch(data);
  std::vector<int> queue;
  for (int position = 0; position < count_of(ports); ++position) {
    if (!is_leaf(data, ports, position)) continue;
    data.level[position] = 1;
    queue.push_back(position);
  }
  for (std::size_t next = 0; next < queue.size(); ++next) {
    for (const int cable : data.switch_cables[queue[next]]) {
      const int other = data.far_end(cable, queue[next]);
      if (data.level[other] > 0) continue;
      data.level[other] = data.level[queue[next]] + 1;
      queue.push_back(other);
    }
  }
}

// Going down among the switches that still wait for a child ends in a cycle.
[[noreturn]] void refuse_cycle(const Network::Data& data, const std::vector<int>& waiting, int at) {
  const Cabling& cabling = data.cabling;
  std::vector<int> child(waiting.size(), -1);
  for (const Cable& cable : cabling.cables) {
    if (waiting[cable.a] > 0) child[cable.b] = cable.a;
  }
  for (std::size_t step = 0; step < waiting.size(); ++step) at = child[at];
  const std::string name = in_quotes(cabling.switches[at].name);
  throw InputError(
      fmt::format("the switches form a cycle, in which {} is above {} and also below it; list only "
                  "a switch's children under it",
                  name, child[at] == at ? "itself" : in_quotes(cabling.switches[child[at]].name)));
}

// A parent is one above its highest child.
void find_heights(Network::Data& data) {
  const Cabling& cabling = data.cabling;
  std::vector<int> waiting(cabling.switches.size()), queue;
  for (const Cable& cable : cabling.cables) ++waiting[cable.b];
  for (const HostPort& port : cabling.ports) data.level[port.leaf] = 1;
  for (int position = 0; position < count_of(waiting); ++position) {
    if (waiting[position] == 0) queue.push_back(position);
  }
  for (std::size_t next = 0; next < queue.size(); ++next) {
    const int child = queue[next];
    for (const int cable : data.switch_cables[child]) {
      const int parent = cabling.cables[cable].b;
      if (parent == child) continue;
      if (data.level[child] > 0)
        data.level[parent] = std::max(data.level[parent], data.level[child] + 1);
      if (--waiting[parent] == 0) queue.push_back(parent);
    }
  }
  const auto stuck = std::ranges::find_if(waiting, [](int children) { return children > 0; });
  if (stuck != waiting.end())
    refuse_cycle(data, waiting, static_cast<int>(stuck - waiting.begin()));
}

}  // namespace

void find_levels(Network::Data& data) {
  data.level.resize(data.cabling.switches.size());
  data.cabling.physical ? find_distances(data) : find_heights(data);
}

}  // namespace gputopo
