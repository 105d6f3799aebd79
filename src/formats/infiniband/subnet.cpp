#include "formats/infiniband/subnet.hpp"

#include <fmt/format.h>

#include <array>
#include <set>

#include "base/collections.hpp"
#include "base/message.hpp"
#include "base/text.hpp"
#include "model/network/host_names.hpp"

namespace gputopo {
namespace {

// Takes `4xHDR` and `4x HDR`.
CableRate ib_rate(std::string_view text) {
  // Gb/s of data on one lane.
  constexpr std::array<std::pair<std::string_view, double>, 9> lanes{{{"SDR", 2},
                                                                      {"DDR", 4},
                                                                      {"QDR", 8},
                                                                      {"FDR10", 10},
                                                                      {"FDR", 14.0625 * 64 / 66},
                                                                      {"EDR", 25},
                                                                      {"HDR", 50},
                                                                      {"NDR", 100},
                                                                      {"XDR", 200}}};
  const std::size_t mark = find_any(text, "xX");
  const int width = parse_int(text.substr(0, mark)).value_or(0);
  const std::string_view speed = trim(text.substr(std::min(mark + 1, text.size())));
  for (const auto& [name, gigabits] : lanes) {
    if (name == speed && width > 0 && width <= 12)
      return {fmt::format("{}x{}", width, name), width * gigabits / 8};
  }
  return {std::string(text.substr(0, 16))};
}

// Firmware has a description of its own, and an installer sets one before the host has its name.
bool names_no_host(std::string_view description) {
  constexpr std::array<std::string_view, 9> makers{"mellanox",  "connectx",  "infinihost",
                                                   "bluefield", "qlogic ",   "infinipath",
                                                   "intel ",    "voltaire ", "hp lion"};
  constexpr std::array<std::string_view, 6> placeholders{"localhost", "ubuntu",  "debian",
                                                         "(none)",    "unknown", "@"};
  const auto words = split_words(description);
  const std::string text = lower(description);
  if (words.empty() || printable(description) != description ||
      has(placeholders, short_host_name(words[0])))
    return true;
  const bool part_number = words[0].starts_with("MT") && words[0].size() > 5 &&
                           is_made_of(words[0].substr(2), decimal_digits);
  return words.size() > 1 &&
         (part_number || std::ranges::any_of(makers, [&](std::string_view maker) {
            return contains(text, maker) &&
                   (words.size() > 2 || text.starts_with(std::string(trim(maker)) + " "));
          }));
}

// SHARP's aggregation node looks like a card on the last port.
bool is_inside_switch(std::string_view description) {
  return contains(description, "Aggregation Node");
}

// A managed switch calls itself `MF0;leaf1:MQM9700/U1`, and a chip in a chassis
// `MF0;core:CS8500/L01/U1`.
std::string switch_label(std::string_view description) {
  const std::size_t colon = description.rfind(':');
  if (!description.starts_with("MF0;") || colon == description.npos || colon < 5)
    return std::string(description);
  const auto places = split(description.substr(colon), '/');
  const std::string name(description.substr(4, colon - 4));
  return places.size() > 2 ? name + "/" + std::string(places[1]) : name;
}

}  // namespace

class Subnet::Builder {
 public:
  Builder(const Subnet& subnet, const GuidNames& names)
      : subnet_(subnet), names_(names), switch_of_(subnet.nodes_.size(), -1) {}

  Cabling build() {
    add_switches();
    int others = 0;
    for (const Wire& wire : subnet_.wires_) {
      const int a = switch_of_[wire.a.node], b = switch_of_[wire.b.node];
      const End &near = a >= 0 ? wire.a : wire.b, &far = a >= 0 ? wire.b : wire.a;
      const Node& card = subnet_.nodes_[far.node];
      if (a >= 0 && b >= 0) {
        cabling_.cables.push_back({a, b, wire.a.port, wire.b.port, wire.rate});
      } else if (std::max(a, b) < 0 || card.kind == IbKind::router) {
        ++others;
      } else {
        add_port(far, near, wire.rate);
      }
    }
    name_hosts();
    if (others > 0)
      cabling_.notes.push_back(counted(others, "cable") +
                               " to routers or between two hosts are left out");
    add_notes();
    return std::move(cabling_);
  }

 private:
  std::string_view description_of(const Node& node, std::uint64_t port_guid = 0) {
    for (const std::uint64_t guid : {port_guid, parse_guid(node.id).value_or(0)}) {
      const auto named = names_.find(guid);
      if (named == names_.end()) continue;
      used_.insert(guid);
      return named->second;
    }
    return node.description;
  }

  // Unmanaged switches all have one description, and then go by their GUIDs.
  void add_switches() {
    std::map<std::string, int> uses;
    for (int node = 0; node < count_of(subnet_.nodes_); ++node) {
      const Node& each = subnet_.nodes_[node];
      if (each.kind != IbKind::network_switch) continue;
      switch_of_[node] = count_of(cabling_.switches);
      cabling_.switches.push_back(
          {switch_label(description_of(each)), parse_guid(each.id).value_or(0), each.listed});
      ++uses[cabling_.switches.back().name];
    }
    for (NetworkSwitch& each : cabling_.switches) {
      if (each.name.empty() || uses[each.name] > 1) each.name = fmt::format("S-{:016x}", each.guid);
    }
  }

  void add_port(const End& card, const End& leaf, const CableRate& rate) {
    const Node& node = subnet_.nodes_[card.node];
    const std::string_view description = description_of(node, card.guid);
    const bool mapped = description.data() != node.description.data();
    auto words = split_words(description);
    const bool own_is_good = !names_no_host(node.description);
    if (!mapped && !own_is_good) words.clear();
    if (const auto own = split_words(node.description); words.size() == 1 && own.size() == 2)
      words.push_back(own[1]);
    cabling_.ports.push_back({.leaf = switch_of_[leaf.node],
                              .leaf_port = leaf.port,
                              .device = words.size() > 1 ? std::string(words[1]) : "",
                              .number = card.port,
                              .guid = card.guid != 0 ? card.guid : parse_guid(node.id).value_or(0),
                              .rate = rate});
    owners_.push_back(words.empty() ? "" : words[0]);
  }

  // A name that has one device twice is that of several hosts, which were made from one image.
  void name_hosts() {
    std::set<std::tuple<std::string_view, std::string_view, int>> devices;
    std::set<std::string_view> shared;
    for (int port = 0; port < count_of(owners_); ++port) {
      const HostPort& each = cabling_.ports[port];
      if (!each.device.empty() && !devices.emplace(owners_[port], each.device, each.number).second)
        shared.insert(owners_[port]);
    }
    for (const std::string_view name : shared)
      cabling_.notes.push_back(say(
          "several hosts call themselves {}, so their ports count as unnamed", in_quotes(name)));
    std::unordered_map<std::string_view, int> hosts;
    for (int port = 0; port < count_of(owners_); ++port) {
      if (owners_[port].empty() || shared.contains(owners_[port])) continue;
      const auto [entry, is_new] = hosts.try_emplace(owners_[port], count_of(hosts));
      if (is_new) cabling_.hosts.push_back({std::string(owners_[port])});
      cabling_.ports[port].host = entry->second;
    }
  }

  void add_notes() {
    const auto is_missing = [](const Node& node) {
      return !node.listed && !is_inside_switch(node.description);
    };
    if (const auto missing = std::ranges::count_if(subnet_.nodes_, is_missing); missing > 0) {
      cabling_.notes.push_back(
          say("the text lacks the ports of {} that cables lead to, so it may be cut short",
              counted(missing, "device")));
    }
    if (const int unused = count_of(names_) - count_of(used_); unused > 0) {
      cabling_.notes.push_back(
          say("{} of {} match no card or switch", counted(unused, "GUID"), Option::names));
    }
  }

  const Subnet& subnet_;
  const GuidNames& names_;
  std::vector<int> switch_of_;            // by node
  std::vector<std::string_view> owners_;  // by port
  std::set<std::uint64_t> used_;
  Cabling cabling_{.physical = true};
};

int Subnet::node(std::string_view id, IbKind kind, std::string_view description, bool listed) {
  const auto [entry, is_new] = by_id_.try_emplace(id, count_of(nodes_));
  if (is_new || (listed && !nodes_[entry->second].listed)) {
    if (is_new) nodes_.emplace_back();
    nodes_[entry->second] = Node{id, trim(description), kind, listed};
  }
  return entry->second;
}

void Subnet::join(End a, End b, std::string_view rate) {
  if (is_inside_switch(nodes_[a.node].description) || is_inside_switch(nodes_[b.node].description))
    return;
  const auto key = [](const End& end) {
    return std::int64_t{end.node} << 32 | static_cast<std::uint32_t>(end.port);
  };
  const int fresh = count_of(wires_);
  const int at_a = wire_at_.try_emplace(key(a), fresh).first->second;
  const int at_b = wire_at_.try_emplace(key(b), fresh).first->second;
  if (at_a != at_b) {
    const End& twice = at_a != fresh ? a : b;
    throw InputError(fmt::format("port {} of {} has two cables; give the output of one run",
                                 twice.port, in_quotes(nodes_[twice.node].id)));
  }
  const CableRate told = ib_rate(rate);
  if (at_a == fresh) {
    wires_.push_back({a, b, told});
  } else if (CableRate& kept = wires_[at_a].rate;
             told.gbps && (!kept.gbps || *told.gbps < *kept.gbps)) {
    kept = told;
  }
}

Cabling Subnet::cabling(const GuidNames& names) const { return Builder(*this, names).build(); }

void for_each_ib_line(std::string_view text, const std::function<void(std::string_view)>& read) {
  int number = 1;
  try {
    for (std::size_t start = 0; start < text.size(); ++number) {
      const std::string_view line = text.substr(start, text.find('\n', start) - start);
      start += line.size() + 1;
      read(trim(line.substr(skip_any(line, " \t>"))));
    }
  } catch (const InputError& error) {
    throw InputError(say("line {}: {}", number, error.message()));
  }
}

}  // namespace gputopo
