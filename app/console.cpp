#include "console.hpp"

#include <cstdio>

#include "util/files.hpp"
#include "util/text.hpp"

namespace gputopo::app {

void print(std::string_view text) { write_file("-", text); }

void tell(std::string_view line) {
  std::fputs(("gputopo: " + printable(line) + "\n").c_str(), stderr);
}

void warn(std::string_view line) { tell("warning: " + std::string(line)); }

void warn_all(const std::vector<std::string>& lines) {
  for (const auto& line : lines) warn(line);
}

}  // namespace gputopo::app
