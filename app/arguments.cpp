#include <fmt/format.h>

#include "command.hpp"
#include "gputopo/error.hpp"
#include "gputopo/limits.hpp"
#include "util/text.hpp"

namespace gputopo::app {

std::string Arguments::text(const std::string& flag, const std::string& fallback) const {
  return has(flag) ? flags.at(flag).back() : fallback;
}

std::vector<std::string> Arguments::texts(const std::string& flag) const {
  return has(flag) ? flags.at(flag) : std::vector<std::string>{};
}

std::optional<int> Arguments::number(const std::string& flag, int lowest) const {
  if (!has(flag)) return std::nullopt;
  const auto value = parse_int(text(flag));
  if (!value || *value < lowest) {
    throw InputError(fmt::format("{} is {}; give a whole number, {} or more",
                                 flag == "--count" ? "-n" : flag, in_quotes(text(flag)), lowest));
  }
  return value;
}

std::vector<int> Arguments::gpu_list(const std::string& flag) const {
  try {
    return parse_number_list(join(texts(flag), ","), limits::ranks);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", flag, error.what()));
  }
}

}  // namespace gputopo::app
