#include "console.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "util/files.hpp"
#include "util/text.hpp"

namespace gputopo::app {
namespace {

bool silenced = false;
bool status_line_shown = false;

bool is_smart_terminal(int descriptor) {
  const char* terminal = std::getenv("TERM");
  return ::isatty(descriptor) == 1 && (!terminal || std::string_view(terminal) != "dumb");
}

}  // namespace

void silence() { silenced = true; }

void print(std::string_view text) {
  if (!silenced) write_file("-", text);
}

void tell(std::string_view line) {
  if (silenced) return;
  if (status_line_shown) set_status_line("");
  std::fputs(("gputopo: " + printable(line) + "\n").c_str(), stderr);
}

void warn(std::string_view line) { tell("warning: " + std::string(line)); }

void warn_all(const std::vector<std::string>& lines) {
  for (const auto& line : lines) warn(line);
}

void set_status_line(std::string_view text) {
  if (silenced || !is_smart_terminal(STDERR_FILENO)) return;
  std::fputs(("\r\x1b[K" + printable(text)).c_str(), stderr);
  status_line_shown = !text.empty();
}

bool stdout_takes_colour() {
  const char* no_colour = std::getenv("NO_COLOR");
  return is_smart_terminal(STDOUT_FILENO) && (!no_colour || *no_colour == '\0');
}

}  // namespace gputopo::app
