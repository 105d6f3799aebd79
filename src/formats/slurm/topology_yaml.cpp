// A list of named topologies, of which partitions choose one each.

#include "base/collections.hpp"
#include "base/hostlist.hpp"
#include "base/message.hpp"
#include "base/text.hpp"
#include "formats/slurm/plugins.hpp"
#include "formats/slurm/slurm.hpp"
#include "formats/text/yaml.hpp"

namespace gputopo {
namespace {

// Where the first item of a list starts, if the key `topology` is in that list.
std::optional<std::size_t> start_of_topologies(std::string_view text) {
  if (!contains(text, "topology:")) return std::nullopt;
  std::optional<std::size_t> start;
  for (std::size_t at = 0, end = 0; at < text.size(); at = end + 1) {
    end = find_any(text, "\n", at);
    const std::string_view line = trim(text.substr(at, end - at));
    const std::string_view key = line.substr(skip_any(line, "- "));
    const bool is_item = line == "-" || (line.starts_with("- ") && contains(line, ":"));
    if (is_item && !start) start = at;
    if (start && key.starts_with("topology: ")) return start;
  }
  return std::nullopt;
}

// Line numbers stay as they were.
std::string without_prompts(std::string_view text) {
  const std::size_t start = start_of_topologies(text).value_or(0);
  std::string_view list = text.substr(start, text.find_last_not_of(white_space) + 1 - start);
  const std::size_t last = list.rfind('\n');
  if (last != list.npos && !is_one_of(list[last + 1], " \t-") &&
      has_any_of(list.substr(last), "$#%>"))
    list = list.substr(0, last);
  return std::string(std::ranges::count(text.substr(0, start), '\n'), '\n').append(list);
}

std::string hostlist_in(const JsonField& field) {
  if (!field.is_array()) return field.text_or_empty();
  std::vector<std::string> items;
  for (const JsonField& item : field.items()) items.push_back(item.text());
  return join(items, ",");
}

Cabling yaml_tree(const JsonField& tree) {
  std::vector<SlurmEntry> switches;
  for (const JsonField& item : tree["switches"].items()) {
    item.allow_only({"switch", "nodes", "children", "link_speed"});
    switches.push_back(
        {item["switch"].text(), hostlist_in(item["nodes"]), hostlist_in(item["children"])});
  }
  return slurm_tree(switches);
}

Cabling yaml_blocks(const JsonField& block) {
  block.allow_only({"blocks", "block_sizes"});
  std::vector<SlurmEntry> blocks;
  for (const JsonField& item : block["blocks"].items()) {
    item.allow_only({"block", "nodes"});
    blocks.push_back({item["block"].text(), hostlist_in(item["nodes"])});
  }
  std::vector<int> sizes;
  for (const JsonField& size : block["block_sizes"].items())
    sizes.push_back(parse_block_size(size.text()));
  return slurm_blocks(blocks, sizes);
}

struct NamedTopology {
  JsonField field;
  std::string name, kind;
  bool is_default = false;

  explicit NamedTopology(const JsonField& item) : field(item), name(item["topology"].text()) {
    const std::vector<std::string> yes{"true", "yes", "on", "y", "1"};
    is_default = has(yes, lower(item["cluster_default"].text_or_empty()));
    for (const std::string& key : item.keys()) {
      if (key == "topology" || key == "cluster_default") continue;
      if (!kind.empty())
        item.fail(fmt::format("has both {} and {}", in_quotes(kind), in_quotes(key)));
      kind = key;
    }
    if (kind.empty()) item.fail("has no tree or block");
  }
  bool has_tiers() const { return kind == "tree" || kind == "block"; }
};

// A flat default says nothing, so the first topology that partitions can choose instead is used.
const NamedTopology& topology_to_use(const std::vector<NamedTopology>& all) {
  if (all.empty()) throw InputError("the network is empty: it lists no topology");
  const auto marked = std::ranges::find_if(all, &NamedTopology::is_default);
  const NamedTopology& usual = marked == all.end() ? all.front() : *marked;
  if (usual.has_tiers()) return usual;
  const auto other = std::ranges::find_if(all, &NamedTopology::has_tiers);
  if (usual.kind == "flat" && other != all.end()) return *other;
  throw InputError(
      say("the default topology {} is of the kind {}, which has no tiers of "
          "switches; give a tree or a block topology",
          in_quotes(usual.name), in_quotes(usual.kind)));
}

}  // namespace

bool looks_like_topology_yaml(std::string_view text) {
  const auto has_kind = [&](std::string_view key) { return contains(text, key); };
  return start_of_topologies(text) &&
         std::ranges::any_of(std::vector{" tree:", " block:", " flat:", " ring:", " torus3d:"},
                             has_kind);
}

Cabling read_topology_yaml(std::string_view text) {
  const Json document = parse_yaml(without_prompts(text));
  std::vector<NamedTopology> all;
  for (const JsonField& item : JsonField(document).items()) all.emplace_back(item);
  const NamedTopology& used = topology_to_use(all);
  Cabling cabling =
      used.kind == "tree" ? yaml_tree(used.field["tree"]) : yaml_blocks(used.field["block"]);
  std::vector<std::string> others;
  for (const NamedTopology& other : all) {
    if (&other != &used) others.push_back(in_quotes(other.name));
  }
  if (!others.empty()) {
    cabling.notes.push_back(
        say("the topology {} is used, and not {}", in_quotes(used.name), some_names(others, 8)));
  }
  return cabling;
}

}  // namespace gputopo
