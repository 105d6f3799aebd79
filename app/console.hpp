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
/// Replaces the last line of a terminal on stderr, until the next message. Empty text clears it.
void set_status_line(std::string_view text);
/// Makes all of these print nothing, for the ranks of a job that leave the talking to rank 0.
void silence();

/// Whether stdout is a terminal that shows colour, and NO_COLOR does not forbid it.
bool stdout_takes_colour();

}  // namespace gputopo::app
