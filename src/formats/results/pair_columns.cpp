#include "formats/results/pair_columns.hpp"

#include <fmt/format.h>

#include <array>
#include <cctype>

#include "base/text.hpp"
#include "formats/csv/bandwidths.hpp"
#include "gputopo/error.hpp"

namespace gputopo {
namespace {

// Each spelling is in small letters and digits alone, and without `gpu` at its end.
constexpr std::array<std::pair<PairField, std::string_view>, 19> field_spellings{{
    {PairField::source, "gpu1 gpua device1 rank1 gcd1 src source from sender row"},
    {PairField::target,
     "gpu2 gpub device2 rank2 gcd2 dst dest destination target to receiver column"},
    {PairField::unit, "unit units"},
    {PairField::name, "matrix name test"},
    {PairField::file, "file result"},
    {PairField::method, "method"},
    {PairField::bidirectional, "bidirectional bidir direction"},
    {PairField::peer_access, "peeraccess p2p p2penabled p2paccess"},
    {PairField::source_kind, "rowkind fromkind sourcekind"},
    {PairField::target_kind, "columnkind tokind targetkind destinationkind"},
    {PairField::lowest, "lowest"},
    {PairField::highest, "highest"},
    {PairField::outcome, "outcome validation"},
    {PairField::host, "host hostname node nodename machine server"},
    {PairField::source_host, "host1 hosta node1 nodea client"},
    {PairField::target_host, "host2 hostb node2 nodeb"},
    {PairField::one_way, "runoneway"},
    {PairField::status, "status"},
    {PairField::nic, "nic hca rail ibdev"},
}};

std::string spaced_words(std::string_view text, std::string_view kept) {
  std::string spaced(text);
  for (char& letter : spaced) {
    if (std::isalnum(static_cast<unsigned char>(letter)) == 0 && !has(kept, letter)) letter = ' ';
  }
  return spaced;
}

// Such as `srchost`, `clientnode` or `dsthca`.
std::optional<PairField> field_of_one_side(std::string_view word) {
  using enum PairField;
  for (const std::string_view noun : {"host", "hostname", "node", "nic", "hca", "dev"}) {
    if (!word.ends_with(noun)) continue;
    const std::string_view side = word.substr(0, word.size() - noun.size());
    const bool of_host = noun.starts_with("host") || noun == "node";
    if (has(split_words("src source from sender client local"), side))
      return of_host ? source_host : source_nic;
    if (has(split_words("dst dest destination target to receiver server remote peer"), side))
      return of_host ? target_host : target_nic;
  }
  return word == "device" ? std::optional(nic) : std::nullopt;
}

std::optional<PairField> field_named(std::string_view heading) {
  std::string name = lower(spaced_words(heading, ""));
  std::erase(name, ' ');
  if (const auto field = field_of_one_side(name)) return field;
  for (const std::string_view suffix : {"id", "index", "gpu", "device", "rank"}) {
    if (name.ends_with(suffix)) name.resize(name.size() - suffix.size());
  }
  for (const auto& [field, spellings] : field_spellings) {
    if (has(split_words(spellings), name)) return field;
  }
  if (contains(name, "size") || name == "bytes") return PairField::size;
  for (const std::string_view other : {"peak", "min", "max", "std", "expected"}) {
    if (contains(name, other)) return std::nullopt;
  }
  const bool figure = contains(name, "bandwidth") || contains(name, "latency") ||
                      name.starts_with("bw") || name.ends_with("bw") || name == "measured" ||
                      name == "value" || figure_unit_in(heading);
  return figure ? std::optional(PairField::value) : std::nullopt;
}

// As in --sizes, `MB` is a power of 1000 and `MiB` one of 1024.
std::optional<double> size_unit_in(std::string_view heading) {
  const std::string spaced = lower(spaced_words(heading, ""));
  for (const std::string_view word : split_words(spaced)) {
    for (const auto& [name, bytes] : {std::pair{"kb", 1e3},
                                      {"mb", 1e6},
                                      {"gb", 1e9},
                                      {"kib", 0x1p10},
                                      {"mib", 0x1p20},
                                      {"gib", 0x1p30}}) {
      if (word == name) return bytes;
    }
  }
  return has(split_words(spaced), "bytes") || has(split_words(spaced), "byte") ||
                 has(split_words(spaced), "b")
             ? std::optional(1.0)
             : std::nullopt;
}

// A further figure, or what only counts or dates the repeats of one test.
bool varies_within_a_test(std::string_view heading) {
  const auto known = split_words(
      "iteration iter rep repeat repetition trial sample run round time timestamp elapsed duration "
      "min "
      "max "
      "mean avg median std stdev stddev peak expected bandwidth bw latency comment note notes");
  const std::string spaced = lower(spaced_words(heading, ""));
  return figure_unit_in(heading) ||
         std::ranges::any_of(split_words(spaced), [&](auto word) { return has(known, word); });
}

// Says whether there are two ends. Beside `client`, `server` is the other host.
bool settle_ends(std::map<PairField, std::size_t>& positions) {
  using enum PairField;
  if (positions.contains(source_host) && !positions.contains(target_host) &&
      positions.contains(host)) {
    positions[target_host] = positions.extract(host).mapped();
  }
  if (positions.contains(source_host) && positions.contains(target_host)) return true;
  positions.erase(source_host);
  positions.erase(target_host);
  return positions.contains(source) && positions.contains(target);
}

}  // namespace

void find_traits(PairColumns& columns) {
  using enum PairField;
  columns.traits.clear();
  for (std::size_t at = 0; at < columns.headings.size(); ++at) {
    const auto is_here = [&](PairField field) {
      return columns.positions.contains(field) && columns.positions.at(field) == at;
    };
    if (std::ranges::any_of(std::array{source, target, value, size, unit, lowest, highest, outcome},
                            is_here))
      continue;
    const std::array of_ends{source_host, target_host, nic, source_nic, target_nic, status};
    if (columns.positions.contains(source_host) && std::ranges::any_of(of_ends, is_here)) continue;
    if (!varies_within_a_test(columns.headings[at])) columns.traits.push_back(at);
  }
}

std::optional<FigureUnit> figure_unit_in(std::string_view text) {
  const std::string spaced = spaced_words(text, "/");
  std::string previous;
  for (std::string_view word : split_words(spaced)) {
    // `Bandwidth/MB/s`
    if (word.find('/') != word.rfind('/')) word.remove_prefix(word.find('/') + 1);
    const std::string name = lower(word);
    // `Mb/S` and `mb_s` have been through a change of case, so their `b` does not mean bits.
    auto gbps = unit_in_gbps(word.ends_with("/S") ? name : word);
    if (name == "s") gbps = unit_in_gbps(previous + "/s");
    if (name == "b/s" || name == "byte/s" || name == "bytes/s") gbps = 1e-9;
    if (gbps) return FigureUnit{Unit::gbps, 1 / *gbps};
    if (name == "us" || name == "usec") return FigureUnit{Unit::microseconds, 1};
    if (name == "ns") return FigureUnit{Unit::microseconds, 1e3};
    if (name == "ms") return FigureUnit{Unit::microseconds, 1e-3};
    if (name != "per") previous = name;
  }
  const bool micro = contains(text, "µs") || contains(text, "μs");
  return micro ? std::optional(FigureUnit{Unit::microseconds, 1}) : std::nullopt;
}

std::optional<bool> says_both_ways(std::string_view text) {
  std::string word = lower(spaced_words(text, ""));
  const bool short_form = has(split_words(word), "bi") || has(split_words(word), "bibw");
  std::erase(word, ' ');
  if (contains(word, "unidir") || word == "uni" || word == "oneway") return false;
  if (short_form || contains(word, "bidi") || contains(word, "bothways") || word == "both")
    return true;
  return std::nullopt;
}

void check_size_heading(const PairColumns& columns, int line) {
  if (!columns.positions.contains(PairField::size)) return;
  const std::string& heading = columns.headings[columns.positions.at(PairField::size)];
  if (size_unit_in(heading)) return;
  // A unit follows the word `size`.
  const std::string name = lower(heading);
  const auto at = name.find("size");
  if (at == std::string::npos || trim(spaced_words(name.substr(at + 4), "")).size() == 0 ||
      name.ends_with("sizes"))
    return;
  throw InputError(fmt::format(
      "line {}: {} has no unit that is known; write bytes, or one from kB to GB or KiB to GiB",
      line, in_quotes(heading)));
}

bool PairColumns::take_units(const CsvRow& row) {
  const auto holds_digit = [](const std::string& each) { return has_any_of(each, decimal_digits); };
  if (std::ranges::any_of(row.cells, holds_digit)) return false;
  // Dashes stand for the header's own.
  const auto is_dash = [](const std::string& each) { return each.empty() || is_absent_mark(each); };
  if (std::ranges::all_of(row.cells, is_dash)) return true;
  const auto of_figures = figure_unit_in(cell(row, PairField::value));
  const auto of_sizes = size_unit_in(cell(row, PairField::size));
  if (!of_figures && !of_sizes) return false;
  const bool figures_clash =
      unit && of_figures &&
      (unit->unit != of_figures->unit || unit->divisor != of_figures->divisor);
  const bool sizes_clash =
      of_sizes &&
      size_unit_in(headings[positions.at(PairField::size)]).value_or(*of_sizes) != *of_sizes;
  if (figures_clash || sizes_clash) {
    throw InputError(
        fmt::format("line {}: the unit {} is not the header's; leave only the right one", row.line,
                    in_quotes(cell(row, figures_clash ? PairField::value : PairField::size))));
  }
  if (of_figures) unit = of_figures;
  size_bytes = of_sizes.value_or(size_bytes);
  return true;
}

std::string_view PairColumns::cell(const CsvRow& row, PairField field) const {
  const auto found = positions.find(field);
  if (found == positions.end() || found->second >= row.cells.size()) return {};
  return row.cells[found->second];
}

std::optional<PairColumns> pair_columns(const CsvRow& row) {
  if (row.cells.size() < 3 ||
      std::ranges::any_of(row.cells, [](auto& cell) { return parse_double(cell).has_value(); }))
    return std::nullopt;
  PairColumns columns;
  int numbered = 0;
  for (std::size_t at = 0; at < row.cells.size(); ++at) {
    const std::string& heading = row.cells[at];
    numbered += label_number(heading) ? 1 : 0;
    const auto field = field_named(heading);
    if (!field) continue;
    if (field == PairField::value) {
      // Bandwidth goes before a time in an earlier column.
      auto unit = figure_unit_in(heading);
      if (!unit && contains(lower(heading), "busbw")) unit.emplace();  // nccl-tests prints GB/s
      const bool time_so_far = columns.unit && columns.unit->unit == Unit::microseconds;
      if (columns.positions.contains(*field) && !time_so_far) continue;
      columns.positions[*field] = at;
      columns.unit = unit;
    }
    const bool first = columns.positions.emplace(*field, at).second;
    if (first && field == PairField::size) columns.size_bytes = size_unit_in(heading).value_or(1);
  }
  // `GPU 0`, `GPU 1` and `GPU 2` head a square matrix.
  if (numbered > 2) return std::nullopt;
  if (!settle_ends(columns.positions) || !columns.positions.contains(PairField::value))
    return std::nullopt;
  columns.headings = row.cells;
  const std::string figures = lower(row.cells[columns.positions.at(PairField::value)]);
  columns.both_ways = says_both_ways(figures).value_or(false);
  columns.each_way = contains(figures, "each") || contains(figures, "per dir");
  find_traits(columns);
  return columns;
}

}  // namespace gputopo
