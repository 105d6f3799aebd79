// With a line for each rail's leaf, Slurm refuses jobs larger than a leaf. So a domain is one
// switch.

#include <fmt/format.h>

#include <bit>

#include "base/collections.hpp"
#include "base/hostlist.hpp"
#include "base/message.hpp"
#include "base/text.hpp"
#include "formats/domain_tree.hpp"
#include "formats/slurm/plugins.hpp"
#include "formats/slurm/slurm.hpp"
#include "formats/text/plain_word.hpp"

namespace gputopo {
namespace {

constexpr HostSpelling slurm_spelling{
    "Slurm",
    [](std::string_view name) { return std::string(plain_word(name, "-.") == name ? name : ""); }};

// Children come before their parents.
std::vector<SlurmEntry> switch_entries(const DomainTree& tree, Messages& warnings) {
  std::vector<SlurmEntry> switches;
  for (const Branch& branch : tree.branches) {
    std::vector<std::string> children;
    for (const int child : branch.children) children.push_back(tree.branches[child].name);
    switches.push_back({branch.name, compress_hostlist(branch.hosts), compress_hostlist(children)});
  }
  if (tree.islands > 1) {
    warnings.push_back(
        say("no switches join the network's {} parts, so no job will span them", tree.islands));
  }
  return switches;
}

// Slurm groups neighbouring blocks by a power of two, so only the last domain may be short.
std::optional<int> blocks_a_domain(const DomainTree& tree, const std::vector<int>& blocks,
                                   int tier) {
  std::vector<int> counts;
  for (int at = 0; at < count_of(blocks); ++at) {
    if (tree.branches[at].domain && tree.branches[at].tier == tier) counts.push_back(blocks[at]);
  }
  if (counts.empty()) return std::nullopt;
  const int span = counts.front();
  const bool fits = std::count(counts.begin(), counts.end() - 1, span) == count_of(counts) - 1 &&
                    counts.back() <= span && std::has_single_bit<unsigned>(span);
  return fits ? std::optional(span) : std::nullopt;
}

struct Blocks {
  std::vector<SlurmEntry> entries;
  std::vector<int> sizes;
};

// The first size is the smallest block's, since Slurm plans on each having that many nodes.
Blocks block_entries(const DomainTree& tree, Messages& warnings) {
  Blocks made{.sizes = {limits::network_hosts}};
  std::vector<int> blocks;  // below each branch
  for (const Branch& branch : tree.branches) {
    int below = branch.tier == 0 ? 1 : 0;
    for (const int child : branch.children) below += blocks[child];
    blocks.push_back(below);
    if (branch.tier > 0) continue;
    made.entries.push_back({branch.name, compress_hostlist(branch.hosts)});
    made.sizes.front() = std::min(made.sizes.front(), count_of(branch.hosts));
  }
  for (int tier = 1; tier < tree.tiers; ++tier) {
    const int size = blocks_a_domain(tree, blocks, tier).value_or(0) * made.sizes.front();
    if (size > made.sizes.back()) {
      made.sizes.push_back(size);
    } else {
      warnings.push_back(
          say("the blocks leave out tier {}, whose domains do not all hold the same "
              "2, 4, 8 or more blocks",
              tier + 1));
    }
  }
  if (tree.islands > 1) {
    warnings.push_back(
        say("no switches join the network's {} parts, which blocks cannot say; "
            "give each part a partition",
            tree.islands));
  }
  return made;
}

std::string yaml_entries(const std::vector<SlurmEntry>& entries, std::string_view kind) {
  std::string text;
  for (const SlurmEntry& entry : entries) {
    text += fmt::format("      - {}: \"{}\"\n        {}: \"{}{}\"\n", kind, entry.name,
                        entry.nodes.empty() ? "children" : "nodes", entry.nodes, entry.children);
  }
  return text;
}

}  // namespace

Exported write_slurm_tree(const Network& network) {
  const DomainTree tree = domain_tree(network, slurm_spelling);
  Exported file{"# Written by gputopo, for TopologyPlugin=topology/tree.\n", tree.warnings};
  for (const SlurmEntry& entry : switch_entries(tree, file.warnings)) {
    file.content +=
        fmt::format("SwitchName={} {}={}{}\n", entry.name,
                    entry.nodes.empty() ? "Switches" : "Nodes", entry.nodes, entry.children);
  }
  return file;
}

Exported write_slurm_blocks(const Network& network) {
  const DomainTree tree = domain_tree(network, slurm_spelling);
  Exported file{"# Written by gputopo, for TopologyPlugin=topology/block.\n", tree.warnings};
  const Blocks blocks = block_entries(tree, file.warnings);
  for (const SlurmEntry& entry : blocks.entries)
    file.content += fmt::format("BlockName={} Nodes={}\n", entry.name, entry.nodes);
  file.content += fmt::format("BlockSizes={}\n", comma_list(blocks.sizes));
  return file;
}

Exported write_slurm_yaml(const Network& network) {
  const DomainTree tree = domain_tree(network, slurm_spelling);
  Exported file{"# Written by gputopo.\n---\n", tree.warnings};
  file.content += "- topology: tree\n  cluster_default: true\n  tree:\n    switches:\n" +
                  yaml_entries(switch_entries(tree, file.warnings), "switch");
  const Blocks blocks = block_entries(tree, file.warnings);
  file.content += "- topology: block\n  cluster_default: false\n  block:\n    block_sizes:\n";
  for (const int size : blocks.sizes) file.content += fmt::format("      - {}\n", size);
  file.content += "    blocks:\n" + yaml_entries(blocks.entries, "block");
  return file;
}

}  // namespace gputopo
