#pragma once

#include <optional>
#include <string_view>

#include "gputopo/binding.hpp"

namespace gputopo {

/// Empty if it is not set.
std::string_view variable_text(const Environment& environment, std::string_view name);
/// Whether any launcher's rank variable is set.
bool carries_a_rank(const Environment& environment);

}  // namespace gputopo
