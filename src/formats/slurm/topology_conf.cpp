// A line for each switch or block. scontrol adds keys, and lists all the nodes below each switch:
//   SwitchName=s2 Level=1 LinkSpeed=1 Nodes=n[1-8] Switches=s[0-1]
//   BlockName=b1 BlockIndex=0 Nodes=n[1-4] BlockSize=4

#include <map>

#include "base/allowance.hpp"
#include "base/collections.hpp"
#include "base/message.hpp"
#include "base/text.hpp"
#include "formats/slurm/plugins.hpp"
#include "formats/slurm/slurm.hpp"
#include "formats/text/paste.hpp"

namespace gputopo {
namespace {

using ConfSettings = std::map<std::string, std::string, std::less<>>;

// By the key that starts a line: those that may follow.
const std::map<std::string, std::vector<std::string>>& conf_keys() {
  static const std::map<std::string, std::vector<std::string>> keys{
      {"switchname", {"nodes", "switches", "linkspeed", "level"}},
      {"blockname", {"nodes", "blockindex", "blocksize"}},
      {"aggregatedblock", {"nodes", "blockindex", "blocksize"}},
      {"blocksizes", {}},
      {"ringname", {}},
      {"torusname", {}}};
  return keys;
}

// In lower case, and empty unless the text starts with a word and `=`.
std::string leading_key(std::string_view text) {
  const std::size_t end = find_any(text, " \t="), sign = skip_any(text, " \t", end);
  return text.substr(sign).starts_with('=') ? lower(text.substr(0, end)) : "";
}

// Slurm allows blanks around `=`, and quotes around a value.
std::string take_conf_value(std::string_view& rest) {
  rest.remove_prefix(rest.find('=') + 1);
  const bool spaced = rest != trim(rest);
  rest = trim(rest);
  if (spaced && !leading_key(rest).empty()) return "";
  const bool quoted = rest.starts_with('"');
  const std::size_t end = quoted ? rest.find('"', 1) : find_any(rest, white_space);
  if (end == rest.npos) throw InputError("a quote does not close");
  const std::string_view value = quoted ? rest.substr(1, end - 1) : rest.substr(0, end);
  rest = trim(rest.substr(end + (quoted ? 1 : 0)));
  return value == "(null)" ? "" : std::string(value);
}

ConfSettings conf_settings(std::string_view rest, const std::string& kind) {
  ConfSettings settings;
  while (!rest.empty()) {
    const std::string key = leading_key(rest);
    const std::string word = in_quotes(rest.substr(0, find_any(rest, " \t=")));
    if (key.empty()) throw InputError(word + " is no Key=value; write a list without blanks");
    if (!conf_keys().contains(kind) || (key != kind && !has(conf_keys().at(kind), key)))
      throw InputError(word + " is no key of topology.conf in this place");
    if (!settings.emplace(key, take_conf_value(rest)).second)
      throw InputError(word + " is given twice");
  }
  return settings;
}

class ConfReader {
 public:
  void read(std::string_view line, int number) {
    const std::string kind = leading_key(line);
    if (kind.empty()) return pass_over(line, number);
    if (kind == "ringname" || kind == "torusname")
      throw InputError("a ring or a torus has no tiers of switches; give a tree or blocks");
    if (stray_line_ > 0)
      throw InputError(say("line {} above it is no entry; mend or remove that", stray_line_));
    started_ = true;
    ConfSettings settings = conf_settings(line, kind);
    SlurmEntry entry{settings[kind], settings["nodes"], settings["switches"], number};
    if (settings.contains("level") && !entry.children.empty()) entry.nodes.clear();
    if (settings.contains("blocksize")) add_shown_size(parse_block_size(settings["blocksize"]));
    if (kind == "blocksizes") set_sizes(entry.name);
    if (kind == "switchname") switches_.push_back(entry);
    if (kind == "blockname") blocks_.push_back(entry);
    check_limit(count_of(switches_) + count_of(blocks_), limits::network_hosts,
                "switches in a network");
  }

  Cabling cabling() const {
    if (switches_.empty()) return slurm_blocks(blocks_, sizes_);
    if (blocks_.empty() && sizes_.empty()) return slurm_tree(switches_);
    throw InputError("it has both switches and blocks, which Slurm refuses; keep one kind");
  }

 private:
  // Prompts and prose may stand before and after the entries.
  void pass_over(std::string_view line, int number) {
    const std::string plain = lower(line);
    if (plain.starts_with("include ") || plain.starts_with("include\t"))
      throw InputError("Include is not followed; give the output of 'scontrol show topology'");
    const bool is_piece = started_ && !has_any_of(line, " \t$@%>:") &&
                          (has_any_of(line, decimal_digits) || has_any_of(line, ",]"));
    if (is_piece || contains(plain, "nodes=") || contains(plain, "switches="))
      throw InputError(in_quotes(line) + " is only a piece of an entry; keep each on one line");
    if (started_ && stray_line_ == 0) stray_line_ = number;
  }

  void set_sizes(std::string_view list) {
    if (!sizes_.empty()) throw InputError("BlockSizes is given twice");
    for (const std::string_view size : split(list, ',')) sizes_.push_back(parse_block_size(size));
  }

  void add_shown_size(int size) {
    if (sizes_.empty() || size > sizes_.back()) sizes_.push_back(size);
  }

  std::vector<SlurmEntry> switches_, blocks_;
  std::vector<int> sizes_;
  bool started_ = false;
  int stray_line_ = 0;
};

}  // namespace

bool looks_like_topology_conf(std::string_view text) {
  for (std::size_t sign = text.find('='); sign != text.npos;
       sign = text.find('=', text.find('\n', sign))) {
    const std::size_t start = text.rfind('\n', sign) + 1;
    const std::string_view before = trim(text.substr(start, sign - start));
    if (has_any_of(before, "#\"")) continue;
    if (conf_keys().contains(lower(before.substr(before.find_last_of(" \t>") + 1)))) return true;
  }
  return false;
}

Cabling read_topology_conf(std::string_view text) {
  ConfReader reader;
  std::string entry;
  int first = 0;
  for (const PastedLine& line : pasted_lines(text)) {
    if (entry.empty()) first = line.number;
    const std::string_view piece = std::string_view(line.text).substr(0, line.text.find('#'));
    entry += piece.substr(0, piece.find_last_not_of(white_space) + 1);
    if (entry.ends_with('\\')) {
      entry.pop_back();
    } else if (!entry.empty()) {
      naming(say("line {}", first), [&] { reader.read(trim(entry), first); });
      entry.clear();
    }
  }
  if (!entry.empty())
    throw InputError(say("line {}: it ends in a backslash, and nothing follows", first));
  return reader.cabling();
}

}  // namespace gputopo
