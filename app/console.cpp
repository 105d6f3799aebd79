#include "console.hpp"

#include <cstdio>

#include "util/files.hpp"
#include "util/text.hpp"

namespace gputopo::app {
namespace {

bool silenced = false;

}  // namespace

void silence() { silenced = true; }

void print(std::string_view text) {
  if (!silenced) write_file("-", text);
}

void tell(std::string_view line) {
  if (silenced) return;
  std::fputs(("gputopo: " + printable(line) + "\n").c_str(), stderr);
}

void warn(std::string_view line) { tell("warning: " + std::string(line)); }

void warn_all(const std::vector<std::string>& lines) {
  for (const auto& line : lines) warn(line);
}

}  // namespace gputopo::app
