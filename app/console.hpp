#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gputopo::app {

/// Results, to stdout. Throws InputError if they cannot be written.
void print(std::string_view text);
/// One line to stderr, after the program's name.
void tell(std::string_view line);
void warn(std::string_view line);
void warn_all(const std::vector<std::string>& lines);
/// Makes all of these print nothing, for the ranks of a job that leave the talking to rank 0.
void silence();

}  // namespace gputopo::app
