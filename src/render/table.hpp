#pragma once

#include <string>
#include <vector>

namespace gputopo {

using TableRow = std::vector<std::string>;

/// Left-aligned columns for a terminal. Cells are made printable.
std::string format_table(const std::vector<TableRow>& rows, int gap = 2);

}  // namespace gputopo
