#pragma once

#include <string_view>

namespace gputopo {

std::string_view version();

}  // namespace gputopo
