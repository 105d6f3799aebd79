#pragma once

#include "formats/results/pair_row.hpp"
#include "formats/results/reading.hpp"

namespace gputopo {

/// Where these rows name hosts under plain headings such as `src`, it makes those host columns.
void find_host_columns(PairColumns& columns, std::span<const CsvRow> rows);

/// Takes a row for which is_of_hosts holds. Throws InputError.
void add_host_row(const PairRow& row, Reading& result);

}  // namespace gputopo
