// The simplest tree that explains the path classes: NUMA nodes, and under them at most two levels
// of switches. PHB and NODE both pass through one NUMA node's CPU, which the model does not divide.

#include <fmt/format.h>

#include <functional>
#include <numeric>

#include "formats/nvidia_smi/sections.hpp"
#include "model/cpu_overlap.hpp"

namespace gputopo::nvidia_smi {
namespace {

// Groups of devices, each named by its first member, with the farthest class between any two.
class Clusters {
 public:
  explicit Clusters(const TopoTable& table)
      : first_(table.devices.size()), farthest_(table.cells.size()) {
    std::iota(first_.begin(), first_.end(), 0);
    for (int a = 0; a < size(); ++a) {
      for (int b = 0; b < size(); ++b) farthest_(a, b) = table.cells(a, b).path;
    }
  }

  int size() const { return count_of(first_); }
  int of(int device) const { return first_[device]; }
  int members(int device) const { return static_cast<int>(std::ranges::count(first_, of(device))); }
  PathClass farthest(int a, int b) const { return farthest_(of(a), of(b)); }

  void merge(int a, int b) {
    const int kept = std::min(of(a), of(b));
    const int gone = std::max(of(a), of(b));
    std::ranges::replace(first_, gone, kept);
    for (int other = 0; other < size(); ++other) {
      farthest_(kept, other) = std::max(farthest_(kept, other), farthest_(gone, other));
      farthest_(other, kept) = farthest_(kept, other);
    }
  }

  /// Merges the groups of each pair that `belongs` accepts. Gives whether any were.
  bool merge_where(const std::function<bool(int, int)>& belongs) {
    bool merged = false;
    for (int a = 0; a < size(); ++a) {
      for (int b = a + 1; b < size(); ++b) {
        if (of(a) == of(b) || !belongs(a, b)) continue;
        merge(a, b);
        merged = true;
      }
    }
    return merged;
  }

 private:
  std::vector<int> first_;
  Square<PathClass> farthest_;
};

bool on_different_nodes(const Affinity& a, const Affinity& b) {
  if (a.numa && b.numa) return a.numa != b.numa;
  return !a.cpus.empty() && !b.cpus.empty() && !cpus_overlap(a.cpus, b.cpus);
}

bool on_same_node(const Affinity& a, const Affinity& b) {
  return a.numa && b.numa ? a.numa == b.numa : !a.cpus.empty() && a.cpus == b.cpus;
}

class TreeBuilder {
 public:
  TreeBuilder(const TopoTable& table, Machine& machine)
      : table_(table), machine_(machine), nodes_(table), upper_(table), lower_(table) {}

  std::vector<PartId> build() {
    group_by_numa_node();
    group_by_switch(upper_, nodes_, PathClass::pxb);
    group_by_switch(lower_, upper_, PathClass::pix);
    std::vector<PartId> parts;
    for (int device = 0; device < nodes_.size(); ++device) {
      const PartKind kind = table_.devices[device].gpu ? PartKind::gpu : PartKind::nic;
      Part part{.kind = kind, .parent = parent_of(device)};
      if (affinity(device).cpus != machine_.parts[node_part(device)].cpus) {
        part.cpus = affinity(device).cpus;
      }
      parts.push_back(machine_.add(std::move(part)));
    }
    note_doubts();
    return parts;
  }

 private:
  const Affinity& affinity(int device) const { return table_.devices[device].affinity; }
  PathClass path(int a, int b) const { return table_.cells(a, b).path; }

  // A NUMA number outranks SYS, which some drivers print between the root ports of one node. Equal
  // CPU lists do not, since a cpuset or a virtual machine makes them equal across nodes.
  void group_by_numa_node() {
    std::vector<Affinity> known;  // of each group
    for (const Device& device : table_.devices) known.push_back(device.affinity);
    const auto join_if = [&](const std::function<bool(int, int)>& belongs) {
      return nodes_.merge_where([&](int a, int b) {
        Affinity& first = known[std::min(nodes_.of(a), nodes_.of(b))];
        const Affinity& second = known[std::max(nodes_.of(a), nodes_.of(b))];
        if (!belongs(a, b) || on_different_nodes(first, second)) return false;
        first = {first.cpus | second.cpus, first.numa ? first.numa : second.numa};
        return true;
      });
    };
    const auto no_sys = [&](int a, int b) { return nodes_.farthest(a, b) < PathClass::sys; };
    join_if([&](int a, int b) { return affinity(a).numa && affinity(a).numa == affinity(b).numa; });
    // A NIC goes with its nearest GPU, even where it is SYS from others of that node.
    for (const PathClass near : {PathClass::pix, PathClass::pxb, PathClass::phb, PathClass::node}) {
      join_if([&](int a, int b) { return path(a, b) == near; });
    }
    join_if([&](int a, int b) { return on_same_node(affinity(a), affinity(b)) && no_sys(a, b); });
    if (join_if(no_sys)) {
      machine_.note(
          "GPUs that no path class or affinity tells apart are assumed to share a NUMA node");
    }
  }

  void group_by_switch(Clusters& groups, const Clusters& within, PathClass reach) const {
    groups.merge_where([&](int a, int b) {
      return path(a, b) != PathClass::unseen && groups.farthest(a, b) <= reach &&
             within.of(a) == within.of(b);
    });
  }

  // Devices that are SYS from every GPU share one node, of which nothing is known.
  PartId node_part(int device) {
    Part node{.kind = PartKind::numa};
    int key = -1;
    for (int member = 0; member < nodes_.size(); ++member) {
      if (nodes_.of(member) != nodes_.of(device) || !table_.devices[member].gpu) continue;
      key = nodes_.of(device);
      if (node_parts_.contains(key)) break;
      node.cpus = node.cpus | affinity(member).cpus;
      if (!node.numa) node.numa = affinity(member).numa;
    }
    if (!node_parts_.contains(key)) node_parts_[key] = machine_.add(std::move(node));
    return node_parts_[key];
  }

  PartId switch_part(std::map<int, PartId>& made, int group, PartId parent) {
    if (!made.contains(group)) {
      made[group] = machine_.add({.kind = PartKind::pcie_switch, .parent = parent});
    }
    return made[group];
  }

  PartId parent_of(int device) {
    const PartId node = node_part(device);
    if (upper_.members(device) == 1) return node;
    const PartId upper = switch_part(upper_parts_, upper_.of(device), node);
    if (lower_.members(device) == upper_.members(device)) return upper;
    return switch_part(lower_parts_, lower_.of(device), upper);
  }

  PathClass rebuilt_path(int a, int b) const {
    if (lower_.of(a) == lower_.of(b)) return PathClass::pix;
    if (upper_.of(a) == upper_.of(b)) return PathClass::pxb;
    return nodes_.of(a) == nodes_.of(b) ? PathClass::node : PathClass::sys;
  }

  // Names the first pair of each kind.
  void note_doubts() {
    std::map<int, std::string> doubts;
    for (int a = 0; a < nodes_.size(); ++a) {
      for (int b = a + 1; b < nodes_.size(); ++b) {
        const PathClass shown = path(a, b) == PathClass::phb ? PathClass::node : path(a, b);
        const auto doubt = [&](int kind, std::string_view but) {
          if (doubts.contains(kind)) return;
          doubts[kind] = fmt::format("{} and {} are {} {}", table_.devices[a].label,
                                     table_.devices[b].label, name_of(path(a, b)), but);
        };
        if (shown == PathClass::unseen) continue;
        if (shown == PathClass::sys && on_same_node(affinity(a), affinity(b))) {
          doubt(0, rebuilt_path(a, b) == shown
                       ? "yet have the same CPU affinity; the path classes are followed"
                       : "yet have the same NUMA affinity; the affinity is followed");
        } else if (shown != PathClass::sys && on_different_nodes(affinity(a), affinity(b))) {
          doubt(1, "yet differ in affinity; the affinity is followed");
        } else if (rebuilt_path(a, b) != shown) {
          doubt(2,
                "in the table, which disagrees with its other cells or its affinity columns; those "
                "are followed");
        }
      }
    }
    for (auto& [kind, text] : doubts) machine_.note(std::move(text));
  }

  const TopoTable& table_;
  Machine& machine_;
  Clusters nodes_, upper_, lower_;
  std::map<int, PartId> node_parts_, upper_parts_, lower_parts_;
};

}  // namespace

std::vector<PartId> add_pcie_tree(const TopoTable& table, Machine& machine) {
  return TreeBuilder(table, machine).build();
}

}  // namespace gputopo::nvidia_smi
