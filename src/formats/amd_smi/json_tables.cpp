// amd-smi's JSON. The old schema has a map for each table, and the new one a list of links.

#include <fmt/format.h>

#include <array>

#include "formats/amd_smi/amd_smi.hpp"
#include "formats/amd_smi/report.hpp"
#include "gputopo/error.hpp"
#include "gputopo/limits.hpp"
#include "util/json.hpp"
#include "util/text.hpp"

namespace gputopo::amd_smi {
namespace {

struct Keys {
  Column column;
  std::string_view old_schema;
  std::string_view new_schema;
};

constexpr std::array table_keys{
    Keys{Column::access, "link_accessibility", "link_status"},
    Keys{Column::weight, "weight", "weight"},
    Keys{Column::hops, "hops", "num_hops"},
    Keys{Column::link_type, "link_type", "link_type"},
    Keys{Column::bandwidth, "numa_bandwidth", "bandwidth"},
};

constexpr std::string_view json_mend = "give the whole output of 'amd-smi topology --json'";

// Empties the lines around the document, so that its own keep their numbers.
std::string document_in(const std::vector<PastedLine>& lines) {
  std::string document;
  std::ptrdiff_t depth = 0;
  for (const PastedLine& line : lines) {
    const std::string_view text = trim(line.text);
    const bool opens = text == "[" || text.starts_with('{') ||
                       join_words(text).starts_with("[ {") || text.starts_with("[{");
    if (depth > 0 || opens) {
      if (text.starts_with("...")) {
        throw InputError(fmt::format("line {}: '...' stands for entries that were left out; {}",
                                     line.number, json_mend));
      }
      document += text;
      depth += std::ranges::count(text, '[') + std::ranges::count(text, '{') -
               std::ranges::count(text, ']') - std::ranges::count(text, '}');
      if (depth <= 0) return document;
    }
    document += '\n';
  }
  throw InputError(
      fmt::format("line {}: the JSON is cut short; {}", lines.back().number, json_mend));
}

// A GPU's entry for each peer in the new schema, by the peer's number.
using Peers = std::map<int, JsonField>;

Peers peers_of(const JsonField& entry, const Report& report) {
  Peers peers;
  const auto check_listed = [&](std::optional<int> index) {
    if (!index || std::ranges::count(report.gpus, *index, &ListedGpu::index) > 0) return;
    throw InputError(fmt::format("GPU {} is a peer of GPU {}, but has no row; {}", *index,
                                 entry["gpu"].integer(), json_mend));
  };
  for (const JsonField& link : entry["links"].items()) {
    check_listed(link["gpu"].integer());
    peers.emplace(link["gpu"].integer(), link);
  }
  for (const Keys& keys : table_keys) {
    for (const std::string& key : entry[keys.old_schema].keys()) {
      check_listed(parse_int(std::string_view(key).substr(key.find('_') + 1)));
    }
  }
  return peers;
}

// Empty if the entry lacks the cell.
std::string cell_word(const JsonField& entry, const Peers& peers, const Keys& keys, int peer) {
  const auto word = [](const JsonField& field) {
    return !field || field.is_text() ? field.text_or_empty() : std::to_string(field.wide_integer());
  };
  if (const auto link = peers.find(peer); link != peers.end()) {
    return word(link->second[keys.new_schema]);
  }
  return entry[keys.old_schema] ? word(entry[keys.old_schema][fmt::format("gpu_{}", peer)]) : "";
}

void read_json_table(const std::vector<JsonField>& entries, const std::vector<Peers>& peers,
                     const Keys& keys, Report& report) {
  Square<std::string> words(count_of(entries));
  std::vector<std::string> places;
  std::string missing;
  bool present = false;
  for (int from = 0; from < words.size(); ++from) {
    places.push_back("row " + report.gpus[from].label);
    for (int to = 0; to < words.size(); ++to) {
      words(from, to) = cell_word(entries[from], peers[from], keys, report.gpus[to].index);
      present = present || !words(from, to).empty();
      if (from == to || !words(from, to).empty() || !missing.empty()) continue;
      missing = fmt::format("{} has no {} to {}; {}", places[from], name_of(keys.column),
                            report.gpus[to].label, json_mend);
    }
  }
  if (!present) return;
  if (!missing.empty()) throw InputError(missing);
  report.add_table(keys.column, words, places);
}

Report read_json_report(const std::vector<PastedLine>& lines) {
  const Json document = Json::parse(document_in(lines));
  const JsonField root(document);
  const JsonField list = root.is_object() ? root["gpu_data"].or_else(root) : root;
  const auto entries = list.is_array() ? list.items() : std::vector{list};
  if (entries.empty() || count_of(entries) > limits::gpus) {
    throw InputError(
        fmt::format("it lists {} GPUs; give 1 to the limit of {}", entries.size(), limits::gpus));
  }
  Report report{"amd-smi topology --json"};
  for (const JsonField& entry : entries) {
    const int index = entry["gpu"].integer();
    report.gpus.push_back(
        {index, fmt::format("GPU {}", index), PciAddress::parse(entry["bdf"].text_or_empty())});
  }
  std::vector<Peers> peers;
  for (const JsonField& entry : entries) peers.push_back(peers_of(entry, report));
  for (const Keys& keys : table_keys) read_json_table(entries, peers, keys, report);
  read_details(lines, report);
  return report;
}

}  // namespace
}  // namespace gputopo::amd_smi

namespace gputopo {

bool looks_like_amd_smi_json(std::string_view text) {
  const auto has_member = [&](std::string_view key) {
    return contains(text, fmt::format("\"{}\":", key));
  };
  if (!has_member("gpu") || contains(text, "\"gputopo-")) return false;
  return std::ranges::any_of(amd_smi::table_keys, [&](const auto& keys) {
    return (has_member("gpu_0") && has_member(keys.old_schema)) ||
           (has_member("bdf") && has_member("links") && has_member(keys.new_schema));
  });
}

Machine read_amd_smi_json(std::string_view text, const LoadOptions& options) {
  return amd_smi::describe(amd_smi::read_json_report(pasted_lines(text)), options);
}

}  // namespace gputopo
