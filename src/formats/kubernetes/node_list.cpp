// A list of Node objects, or one of them.

#include "base/allowance.hpp"
#include "base/collections.hpp"
#include "base/message.hpp"
#include "base/text.hpp"
#include "formats/hierarchy.hpp"
#include "formats/kubernetes/kubernetes.hpp"
#include "formats/kubernetes/label_paths.hpp"
#include "formats/results/embedded_json.hpp"

namespace gputopo {
namespace {

bool is_node_list_as_yaml(std::string_view text) {
  return contains(text, "apiVersion: v1\n") && contains(text, "kind: Node\n");
}

// The document's brace is the first that starts a line, after any prompt or warning.
Json kubectl_document(std::string_view text) {
  std::size_t start = skip_any(text, white_space);
  while (start < text.size() && text[start] != '{')
    start = skip_any(text, white_space, find_any(text, "\n", start));
  std::string document(std::ranges::count(text.substr(0, start), '\n'), '\n');
  document += text.substr(start);
  std::size_t done = 0;
  const auto found = next_json(document, "{", done);
  if (!found) throw InputError("it is not JSON; give the output of 'kubectl get nodes -o json'");
  if (contains(std::string_view(document).substr(done), "\"apiVersion\""))
    throw InputError("it holds several documents; give the output of one 'kubectl get nodes'");
  return found->parse();
}

std::vector<JsonField> nodes_in(const JsonField& document) {
  std::vector<JsonField> nodes =
      document["items"] ? document["items"].items() : std::vector{document};
  check_limit(count_of(nodes), limits::network_hosts, "hosts in a network");
  for (const JsonField& node : nodes) {
    if (!node["kind"] || node["kind"].text() == "Node") continue;
    throw InputError(say("it holds a {}; give the output of 'kubectl get nodes -o json'",
                         in_quotes(node["kind"].text())));
  }
  return nodes;
}

NodeLabels labels_of(const JsonField& node) {
  NodeLabels labels;
  for (const auto& [key, value] : node["metadata"]["labels"].members())
    labels[key] = value ? std::string_view(value.text()) : "";
  return labels;
}

// Such as nvidia.com/gpu, amd.com/gpu, nvidia.com/mig-1g.5gb or gpu.intel.com/i915.
bool offers_gpus(const JsonField& node) {
  for (const std::string_view list : {"capacity", "allocatable"}) {
    for (const auto& [resource, count] : node["status"][list].members()) {
      if (!contains(resource, "gpu") && !contains(resource, "/mig-")) continue;
      if (count.is_text() ? count.text() != "0" : count.number() > 0) return true;
    }
  }
  return false;
}

HostRole role_of_node(const JsonField& node, const NodeLabels& labels, bool any_has_gpus) {
  if (labels.contains("node-role.kubernetes.io/control-plane") ||
      labels.contains("node-role.kubernetes.io/master") || (any_has_gpus && !offers_gpus(node)))
    return HostRole::service;
  const bool is_down =
      std::ranges::any_of(node["status"]["conditions"].items(), [](const JsonField& condition) {
        return condition["type"].text_or_empty() == "Ready" &&
               condition["status"].text_or_empty() != "True";
      });
  return is_down || node["spec"]["unschedulable"].flag() ? HostRole::cordoned : HostRole::compute;
}

// Values may repeat under other parents, so a switch goes by its parent too.
class LabelSwitches {
 public:
  explicit LabelSwitches(Hierarchy& made) : made_(made) {}

  // A level that the node lacks takes the name of its next narrower label, or else of its last.
  int leaf_of(const LabelPath& path) {
    int parent = -1;
    std::string_view name;
    for (auto level = path.begin(); level != path.end(); ++level) {
      const auto given = std::find_if(level, path.end(), [](auto value) { return !value.empty(); });
      if (given != path.end()) name = *given;
      const auto [entry, is_new] = positions_.try_emplace({parent, given - level, name});
      if (is_new) entry->second = made_.add_switch(name);
      if (is_new && parent >= 0) made_.join(entry->second, parent);
      parent = entry->second;
    }
    return parent;
  }

 private:
  Hierarchy& made_;
  std::map<std::tuple<int, std::ptrdiff_t, std::string_view>, int> positions_;
};

}  // namespace

bool looks_like_node_list(std::string_view text) {
  constexpr std::string_view key = "\"kind\"";
  for (std::size_t at = text.find(key); at != text.npos; at = text.find(key, at + 1)) {
    const std::string_view kind = text.substr(skip_any(text, ": \t\n", at + key.size()));
    if (kind.starts_with("\"Node\"") || kind.starts_with("\"NodeList\"") ||
        kind.starts_with("\"List\""))
      return true;
  }
  return is_node_list_as_yaml(text);
}

Cabling read_node_list(std::string_view text) {
  if (is_node_list_as_yaml(text))
    throw InputError("these nodes are in YAML; give the output of 'kubectl get nodes -o json'");
  const Json document = kubectl_document(text);
  const std::vector<JsonField> nodes = nodes_in(JsonField(document));
  std::vector<NodeLabels> labels;
  for (const JsonField& node : nodes) labels.push_back(labels_of(node));
  const bool any_has_gpus = std::ranges::any_of(nodes, offers_gpus);

  Hierarchy made;
  made.cabling.open_top = true;
  made.cabling.roles_known = any_has_gpus;
  LabelSwitches switches(made);
  const std::vector<LabelPath> paths = label_paths(labels, made.cabling.notes);
  for (int node = 0; node < count_of(nodes); ++node) {
    const std::string name = nodes[node]["metadata"]["name"].text();
    if (made.add_host(name) != node)
      throw InputError("the node " + in_quotes(name) + " is listed twice");
    made.cabling.hosts[node].role = role_of_node(nodes[node], labels[node], any_has_gpus);
    if (is_labelled(paths[node])) made.place(node, switches.leaf_of(paths[node]));
  }
  if (made.cabling.ports.empty())
    made.cabling.notes.push_back(say("no node has a label of its place, such as {}0", tier_label));
  return std::move(made.cabling);
}

}  // namespace gputopo
