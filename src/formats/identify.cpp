// Tells a text's format, and words the refusal of a wrong one.

#include <algorithm>

#include "base/allowance.hpp"
#include "base/json.hpp"
#include "base/message.hpp"
#include "base/text.hpp"
#include "formats/native/topology_json.hpp"
#include "formats/table.hpp"
#include "formats/text/xml.hpp"

namespace gputopo {
namespace {

struct KindWords {
  Holds kind;
  std::string_view noun, file, content, if_empty;
  Message place;  ///< Where to give such a file.
};

// A format that holds several kinds goes by the first.
const std::vector<KindWords>& kind_words() {
  static const std::vector<KindWords> all{
      {Holds::measurement, "measurement", "a benchmark result", "measurements",
       "the output of a benchmark", say("{} or to 'gputopo report'", Option::measured)},
      {Holds::machine, "topology", "a topology", "the machine", "a topology or a catalog name",
       Option::topology},
      {Holds::graph, "graph", "an NCCL graph file", "rings", "a graph file",
       say("'explore {}', beside the topology file that NCCL_TOPO_DUMP_FILE writes",
           Option::graph)},
      {Holds::network, "network", "a network", "the switches between nodes",
       "a network's description", Option::network},
  };
  return all;
}

bool is_marked_as(const Format& format, Holds wanted) {
  return !format.unmarked && format.holds(wanted);
}

// A limit, or the fault in a document, is worth naming even where the format is unknown.
void refuse_broken_machine(std::string_view text) {
  if (trim(text).starts_with('{')) read_topology_json(text, {});
  refuse_xml_entities(text);
  try {
    if (trim(text).starts_with('[')) Json::parse(text);
  } catch (const PastLimit&) {
    throw;
  } catch (const InputError&) {  // it is no JSON either
  }
}

[[noreturn]] void refuse_unknown_format(std::string_view text, const KindWords& wanted) {
  if (trim(text).empty()) throw InputError(say("it is empty; give {}", wanted.if_empty));
  if (wanted.kind == Holds::machine) refuse_broken_machine(text);
  std::vector<std::string> names;
  for (const Format& format : formats()) {
    if (format.holds(wanted.kind) && !format.name.empty()) names.push_back(format.name);
  }
  throw InputError(say("no {} found in it; give {}{}", wanted.noun,
                       names.size() > 1 ? "one of: " : "", join(names, "; ")));
}

// Nothing shows that two descriptions are of one machine, and only one would be read.
void refuse_second_machine(const SourceText& text, const Format& first) {
  if (first.layout == Layout::whole) return;
  const bool bare_xml =
      first.layout == Layout::xml && trim(text).starts_with('<') && trim(text).ends_with('>');
  for (const Format& other : formats()) {
    // The rows before the first were tried already.
    if (&other <= &first || other.layout == Layout::whole) continue;
    if ((bare_xml && other.layout == Layout::pasted) || !other.matches(text)) continue;
    throw InputError(say("it describes a machine twice, as {} and as {}; keep one of them",
                         first.name, other.name));
  }
}

}  // namespace

bool Format::holds(Holds what) const {
  switch (what) {
    case Holds::machine: return machine || capture;
    case Holds::measurement: return measurement;
    case Holds::graph: return graph;
    case Holds::network: return network || fabric;
  }
  return false;
}

const Format* marked_format(const SourceText& text, Holds wanted) {
  for (const Format& format : formats()) {
    if (is_marked_as(format, wanted) && format.matches(text)) return &format;
  }
  return nullptr;
}

const Format* identify(const SourceText& text, Holds wanted) {
  if (const Format* format = marked_format(text, wanted)) return format;
  for (const Format& format : formats()) {
    if (format.matches && !is_marked_as(format, wanted) && format.matches(text)) return &format;
  }
  return nullptr;
}

const Format& require_format(const SourceText& text, Holds wanted) {
  const KindWords& asked = *std::ranges::find(kind_words(), wanted, &KindWords::kind);
  const Format* format = identify(text, wanted);
  if (!format) refuse_unknown_format(text, asked);
  if (wanted == Holds::machine) refuse_second_machine(text, *format);
  if (format->holds(wanted)) return *format;
  const KindWords& found = *std::ranges::find_if(
      kind_words(), [&](const KindWords& words) { return format->holds(words.kind); });
  throw InputError(say("this is {}, which holds {} and not {}; give it to {}", found.file,
                       found.content, asked.content, found.place));
}

}  // namespace gputopo
