#pragma once

#include <string>
#include <vector>

#include "command.hpp"

/// What is written from the table of commands, so that it cannot drift from them.
namespace gputopo::app {

std::string man_page(const std::string& program, const std::string& summary,
                     const std::vector<Command>& commands);

/// Throws InputError unless `shell` is bash or zsh.
std::string completion_script(const std::string& shell, const std::string& program,
                              const std::vector<Command>& commands);

}  // namespace gputopo::app
