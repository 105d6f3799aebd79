#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/csv/csv.hpp"
#include "gputopo/measurement.hpp"

/// The header of a CSV that has a row for each pair.
namespace gputopo {

enum class PairField {
  source,
  target,
  value,
  size,
  unit,
  name,
  file,
  method,
  bidirectional,
  peer_access,
  source_kind,
  target_kind,
  lowest,
  highest,
  outcome,
  host,
  source_host,
  target_host,
  nic,
  source_nic,
  target_nic,
  one_way,
  status,
};

/// A figure over `divisor` is in `unit`.
struct FigureUnit {
  Unit unit = Unit::gbps;
  double divisor = 1;
};

struct PairColumns {
  std::map<PairField, std::size_t> positions;
  std::optional<FigureUnit> unit;  ///< Of the figures, where the header names it.
  double size_bytes = 1;           ///< Bytes in the unit of the sizes.

  bool both_ways = false;  ///< The figures' heading says that both directions ran at once.
  bool each_way = false;   ///< It says that a figure is of one of them, and not their sum.
  std::vector<std::string> headings;
  /// The columns that may tell one test from another: all but ends, figures and counters of
  /// repeats.
  std::vector<std::size_t> traits;

  /// Takes a row of units under the header, and says whether it was one. Throws InputError if they
  /// contradict the header's.
  bool take_units(const CsvRow& row);
  /// Empty if the row or the header lacks it.
  std::string_view cell(const CsvRow& row, PairField field) const;
};

/// Nothing unless the row names a source, a target and a figure.
std::optional<PairColumns> pair_columns(const CsvRow& row);

/// Fills in `traits`, from the positions.
void find_traits(PairColumns& columns);

/// Throws InputError if the heading of the sizes may name a unit that is not known.
void check_size_heading(const PairColumns& columns, int line);

/// Whether a word such as `bidirectional` or `uni` says that both directions ran at once.
std::optional<bool> says_both_ways(std::string_view text);

/// The unit that a text such as `Bandwidth / MB/s` or `latency_us` names.
std::optional<FigureUnit> figure_unit_in(std::string_view text);

}  // namespace gputopo
