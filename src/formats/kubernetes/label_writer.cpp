// Node objects that hold only their labels, for `kubectl apply`.

#include "base/allowance.hpp"
#include "base/collections.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "formats/domain_tree.hpp"
#include "formats/kubernetes/kubernetes.hpp"
#include "formats/text/plain_word.hpp"

namespace gputopo {
namespace {

// The kubelet registers its host's name in lower case, and that must be a DNS name.
std::string kubernetes_node_name(std::string_view host) {
  constexpr std::size_t longest = 253;
  const auto is_legal = [](std::string_view part) {
    return !part.empty() && !part.starts_with('-') && !part.ends_with('-') &&
           !contains(plain_word(part, "-"), "_");
  };
  return host.size() <= longest && std::ranges::all_of(split(host, '.'), is_legal) ? lower(host)
                                                                                   : "";
}

}  // namespace

Exported write_node_labels(const Network& network) {
  const DomainTree tree = domain_tree(network, {"Kubernetes", kubernetes_node_name});
  check_limit(tree.tiers, limits::network_tiers, "tiers of labels");
  std::vector<int> parents(tree.branches.size());
  for (int at = 0; at < count_of(parents); ++at) {
    for (const int child : tree.branches[at].children) parents[child] = at;
  }
  Json nodes = Json::array();
  for (int leaf = 0; leaf < count_of(parents) && tree.branches[leaf].tier == 0; ++leaf) {
    // Kueue passes over a node that lacks a level, so one of unknown place has them all too.
    Json labels = Json::object();
    for (int tier = 0, at = leaf; tier < tree.tiers; ++tier) {
      labels.add(std::string(tier_label) + std::to_string(tier), tree.branches[at].name);
      if (tree.branches[at].domain) at = parents[at];
    }
    for (const std::string& host : tree.branches[leaf].hosts) {
      const Json metadata = Json::object({{"name", host}, {"labels", labels}});
      nodes.push(Json::object({{"apiVersion", "v1"}, {"kind", "Node"}, {"metadata", metadata}}));
    }
  }
  Json list = Json::object({{"apiVersion", "v1"}, {"kind", "List"}});
  return {list.add("items", std::move(nodes)).dump(), tree.warnings};
}

}  // namespace gputopo
