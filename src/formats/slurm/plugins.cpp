#include "formats/slurm/plugins.hpp"

#include <bit>

#include "base/collections.hpp"
#include "base/hostlist.hpp"
#include "base/message.hpp"
#include "base/text.hpp"
#include "formats/hierarchy.hpp"

namespace gputopo {
namespace {

// An entry's position is that of its switch.
Hierarchy hierarchy_of(const std::vector<SlurmEntry>& entries, std::string_view kind) {
  Hierarchy made;
  std::unordered_map<std::string_view, int> positions;
  Allowance names = hostlist_allowance();
  const auto add_members = [&](const SlurmEntry& entry) {
    if (!entry.nodes.empty() && !entry.children.empty())
      throw InputError("it has both nodes and switches, which Slurm refuses; keep one of them");
    const int position = positions.at(entry.name);
    for (const std::string& host : expand_hostlist(entry.nodes, names))
      made.place(made.add_host(host), position);
    for (const std::string& child : expand_hostlist(entry.children, names)) {
      const auto found = positions.find(child);
      if (found == positions.end())
        throw InputError(say("its child {} is not defined; give the whole tree", in_quotes(child)));
      made.join(found->second, position);
    }
  };
  const auto add_name = [&](const SlurmEntry& entry) {
    if (entry.name.empty() || has_any_of(entry.name, white_space))
      throw InputError("its name must be one word");
    if (!positions.emplace(entry.name, made.add_switch(entry.name)).second)
      throw InputError("it is defined twice; keep one of them");
  };
  const auto for_each_entry = [&](const auto& work) {
    for (const SlurmEntry& entry : entries) {
      const std::string line = entry.line > 0 ? fmt::format("line {}: ", entry.line) : "";
      naming(say("{}{} {}", line, kind, in_quotes(entry.name)), [&] { work(entry); });
    }
  };
  for_each_entry(add_name);
  for_each_entry(add_members);
  return made;
}

void check_block_sizes(const std::vector<int>& sizes) {
  for (int at = 1; at < count_of(sizes); ++at) {
    const int last = sizes[at - 1], size = sizes[at];
    if (size > last && size % last == 0 && std::has_single_bit<unsigned>(size / last)) continue;
    throw InputError(
        say("the block size {} follows {}; each must be 2, 4, 8 or more times the "
            "one before, by a power of two",
            size, last));
  }
}

}  // namespace

Cabling slurm_tree(const std::vector<SlurmEntry>& switches) {
  return hierarchy_of(switches, "switch").cabling;
}

Cabling slurm_blocks(const std::vector<SlurmEntry>& blocks, const std::vector<int>& sizes) {
  if (blocks.empty()) throw InputError("the network is empty: it lists no block");
  check_block_sizes(sizes);
  Hierarchy made = hierarchy_of(blocks, "block");
  made.cabling.open_top = true;
  int children = 0;  // the first switch of the level below
  for (int level = 1; level < count_of(sizes); ++level) {
    const int span = sizes[level] / sizes.front(), ratio = sizes[level] / sizes[level - 1];
    if (span >= count_of(blocks)) break;
    const int parents = count_of(made.cabling.switches);
    for (int first = 0; first < count_of(blocks); first += span) {
      const int last = std::min(first + span, count_of(blocks)) - 1;
      made.add_switch(blocks[first].name + (last > first ? ".." + blocks[last].name : ""));
    }
    for (int child = children; child < parents; ++child)
      made.join(child, parents + (child - children) / ratio);
    children = parents;
  }
  return std::move(made.cabling);
}

int parse_block_size(std::string_view text) {
  const int size = parse_int(text).value_or(0);
  if (size < 1) throw InputError(in_quotes(text) + " is no block size; give a number of nodes");
  return size;
}

}  // namespace gputopo
