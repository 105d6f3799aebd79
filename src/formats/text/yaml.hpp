#pragma once

#include <string>

#include "base/json.hpp"

namespace gputopo {

/// One document, with every scalar as text. Throws InputError with the line, also for an alias, a
/// repeated key, or past a limit.
Json parse_yaml(const std::string& text);

}  // namespace gputopo
