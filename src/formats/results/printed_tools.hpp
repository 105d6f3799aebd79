#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "gputopo/measurement.hpp"

/// The benchmarks whose printed output is read. A script's log may hold that of several.
namespace gputopo {

std::vector<std::string> printed_tool_names();

bool looks_like_printed_results(std::string_view text);
/// The results of each tool in the text, as one. Throws InputError if none can be read.
Measurement read_printed_results(std::string_view text);

}  // namespace gputopo
