#include "formats/hierarchy.hpp"

#include <array>

#include "base/allowance.hpp"
#include "base/collections.hpp"
#include "base/text.hpp"

namespace gputopo {

bool means_no_place(std::string_view name) {
  constexpr std::array<std::string_view, 4> words{no_place, "none", "no-topology", "no-imds-data"};
  return name.size() < 16 && has(words, lower(name));
}

int Hierarchy::add_host(const std::string& name) {
  check_limit(std::ssize(name), limits::name_bytes, "bytes in a name");
  const auto [entry, is_new] = hosts_.try_emplace(name, count_of(cabling.hosts));
  if (is_new) cabling.hosts.push_back({name});
  check_limit(count_of(cabling.hosts), limits::network_hosts, "hosts in a network");
  return entry->second;
}

int Hierarchy::add_switch(std::string_view name) {
  check_limit(std::ssize(name), limits::name_bytes, "bytes in a name");
  check_limit(count_of(cabling.switches) + 1, limits::network_hosts, "switches in a network");
  cabling.switches.push_back({printable(name)});
  return count_of(cabling.switches) - 1;
}

void Hierarchy::place(int host, int leaf) {
  if (means_no_place(cabling.switches[leaf].name)) return;
  check_limit(count_of(cabling.ports) + 1, limits::links, "hosts on all the leaves together");
  cabling.ports.push_back({.host = host, .leaf = leaf});
}

void Hierarchy::join(int child, int parent) {
  check_limit(count_of(cabling.cables) + 1, limits::links, "children of all the switches together");
  cabling.cables.push_back({.a = child, .b = parent});
}

}  // namespace gputopo
