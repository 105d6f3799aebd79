#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "base/allowance.hpp"
#include "gputopo/measurement.hpp"

/// The bounds that the results of every tool keep to.
namespace gputopo {

inline constexpr std::int64_t largest_message = std::int64_t{1} << 50;

/// Throws InputError past the limit of GPUs.
void check_end_count(std::size_t count);

/// Whether any machine could give this figure. 0 is one.
bool is_possible_figure(double figure, Unit unit);

/// Throws InputError, naming the table and the cell, for a figure, size or index that cannot be.
void check_possible(const Measurement& measurement);

/// A measurement while it is read. A short header can stand for a huge table, so it counts them.
class Reading : public Measurement {
 public:
  explicit Reading(std::string tool_name = "");

  /// These come before a table or a sweep is made, and throw InputError past a limit.
  void count_table() { tables_.spend(); }
  void count_cells(std::size_t rows, std::size_t columns);
  /// Leaves out a repeat, and all but the first hundred.
  void note(const std::string& text);
  /// The first of each kind is always kept.
  void note(TroubleKind trouble, std::string_view text);

  Allowance host_names{limits::items, "hosts in all the runs of groups; split the file"};

 private:
  Allowance tables_{1 << 14, "tables and sweeps; split the file"};
  Allowance cells_{1 << 22, "cells in all; split the file"};
};

}  // namespace gputopo
