// Kubernetes has no standard labels for a network, so each cloud and tool has a family of its own.

#include "formats/kubernetes/label_paths.hpp"

#include <set>

#include "base/collections.hpp"
#include "base/message.hpp"
#include "base/text.hpp"
#include "formats/hierarchy.hpp"
#include "formats/kubernetes/kubernetes.hpp"
#include "gputopo/limits.hpp"

namespace gputopo {
namespace {

struct LabelFamily {
  std::string prefix;
  std::vector<std::string> levels;  ///< From the widest.
};

// Of two that equally many nodes have, the earlier is used.
std::vector<LabelFamily> label_families() {
  std::vector<std::string> rising, falling;
  for (int level = 1; level <= limits::network_tiers; ++level) {
    rising.push_back(std::to_string(level));
    falling.push_back(std::to_string(limits::network_tiers - level));
  }
  return {{std::string(tier_label), falling},
          {"network.topology.nvidia.com/", {"core", "spine", "leaf"}},
          {"topology.k8s.aws/network-node-layer-", rising},
          {"cloud.google.com/gce-topology-", {"block", "subblock"}},
          {"oci.oraclecloud.com/rdma.", {"hpc_island_id", "network_block_id", "local_block_id"}},
          {"ib.coreweave.cloud/", {"fabric", "superpod", "leafgroup"}},
          {"backend.coreweave.cloud/", {"fabric", "superpod", "leafgroup"}}};
}

// By node. It is empty if no node has the label.
std::vector<std::string_view> values_of(const std::vector<NodeLabels>& nodes,
                                        std::string_view key) {
  std::vector<std::string_view> values;
  for (int node = 0; node < count_of(nodes); ++node) {
    const auto found = nodes[node].find(key);
    if (found == nodes[node].end() || found->second.empty() || means_no_place(found->second))
      continue;
    values.resize(nodes.size());
    values[node] = found->second;
  }
  return values;
}

std::vector<LabelPath> paths_in_fabric(const std::vector<NodeLabels>& nodes, Messages& notes) {
  std::vector<LabelPath> best(nodes.size());
  std::vector<std::string> found;  // the best first
  for (const LabelFamily& family : label_families()) {
    std::vector<LabelPath> paths(nodes.size());
    for (const std::string& level : family.levels) {
      const auto values = values_of(nodes, family.prefix + level);
      for (int node = 0; node < count_of(values); ++node) paths[node].push_back(values[node]);
    }
    const auto labelled = std::ranges::count_if(paths, is_labelled);
    const bool is_best = labelled > std::ranges::count_if(best, is_labelled);
    if (labelled > 0) found.insert(is_best ? found.begin() : found.end(), family.prefix + "*");
    if (is_best) best = std::move(paths);
  }
  if (found.size() > 1) {
    notes.push_back(say("the labels {} are used, and not {}", found.front(),
                        join({found.begin() + 1, found.end()}, ", ")));
  }
  return best;
}

// Gives false if one of its groups spans leaves. It adds no tier that tells nothing new: one of
// single nodes, or one that splits no leaf.
bool add_narrower_level(std::vector<LabelPath>& paths,
                        const std::vector<std::string_view>& values) {
  std::map<std::string_view, LabelPath> homes;
  std::set<std::string_view> groups;
  int members = 0;
  for (int node = 0; node < count_of(values); ++node) {
    if (values[node].empty()) continue;
    ++members;
    groups.insert(values[node]);
    if (!is_labelled(paths[node])) continue;
    if (homes.try_emplace(values[node], paths[node]).first->second != paths[node]) return false;
  }
  std::map<LabelPath, std::string_view> only_group;
  bool splits = false;
  for (int node = 0; node < count_of(values); ++node) {
    if (const auto home = homes.find(values[node]); home != homes.end()) paths[node] = home->second;
    const std::string_view usual =
        is_labelled(paths[node]) ? only_group.try_emplace(paths[node], values[node]).first->second
                                 : "";
    splits = splits || usual != values[node];
  }
  if (!splits || (members == count_of(groups) && !homes.empty())) return true;
  for (int node = 0; node < count_of(values); ++node) paths[node].push_back(values[node]);
  return true;
}

}  // namespace

bool is_labelled(const LabelPath& path) {
  return !std::ranges::all_of(path, [](std::string_view value) { return value.empty(); });
}

std::vector<LabelPath> label_paths(const std::vector<NodeLabels>& nodes, Messages& notes) {
  std::vector<LabelPath> paths = paths_in_fabric(nodes, notes);
  // NVLink domains go by three names. Last is the machine that several of Google's VMs can share.
  for (const std::string_view key :
       {"nvidia.com/gpu.clique", "accelerator.topograph.run/domain",
        "network.topology.nvidia.com/accelerator", "cloud.google.com/gce-topology-host"}) {
    if (add_narrower_level(paths, values_of(nodes, key))) continue;
    notes.push_back(say("the label {} is not used, since its groups span several leaves", key));
  }
  return paths;
}

}  // namespace gputopo
