#pragma once

#include <compare>
#include <span>

#include "formats/results/pair_columns.hpp"

namespace gputopo {

enum class PairShape { matrix, sweep, totals };

/// What the rows of one matrix have in common.
struct PairTest {
  int run = 0;
  std::string file;
  std::string name;
  std::string method;
  Unit unit = Unit::gbps;
  std::optional<std::int64_t> bytes;
  bool bidirectional = false;
  std::optional<bool> peer_access;
  EndKind row_kind = EndKind::gpu;
  EndKind column_kind = EndKind::gpu;
  PairShape shape = PairShape::matrix;
  std::string host;
  std::string traits;  ///< What further columns say of it, as it goes into a name.

  auto operator<=>(const PairTest&) const = default;
};

/// One row's cells, by meaning. A cell that cannot be read throws InputError.
struct PairRow {
  const CsvTable& table;
  const PairColumns& columns;
  const CsvRow& row;
  std::span<const std::size_t> splitting;  ///< See splitting_columns.

  std::string_view operator[](PairField field) const { return columns.cell(row, field); }

  /// Our own file has each cell once, its own peer access, and any label for an end.
  bool is_from_report() const;
  /// Its ends are hosts, and not two GPUs of one.
  bool is_of_hosts() const;
  [[noreturn]] void refuse(PairField field, std::string_view wanted) const;
  std::string text(PairField field) const;
  std::optional<bool> flag(PairField field) const;
  EndKind kind(PairField kind_field, PairField end_field) const;
  std::optional<int> index(PairField field) const;
  std::optional<double> figure(PairField field, double divisor) const;
  std::optional<std::int64_t> bytes() const;
  FigureUnit unit() const;
  bool both_ways() const;
  /// Whether its figures add both directions.
  bool is_sum() const;
  Outcome fault() const;
  PairTest test(int run) const;
};

/// The columns whose cells differ between rows that are otherwise of one pair and test.
std::vector<std::size_t> splitting_columns(const CsvTable& table, const PairColumns& columns,
                                           std::span<const CsvRow> rows);

}  // namespace gputopo
