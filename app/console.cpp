#include "console.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>

#include "base/files.hpp"
#include "base/message.hpp"
#include "base/text.hpp"

namespace gputopo::app {
namespace {

bool silenced = false;
bool status_line_shown = false;

bool is_smart_terminal(int descriptor) {
  const char* terminal = std::getenv("TERM");
  return ::isatty(descriptor) == 1 && (!terminal || std::string_view(terminal) != "dumb");
}

}  // namespace

std::string as_flag(const Remedy& remedy) {
  const std::map<Option, std::string> short_flags{
      {Option::topology, "-t"}, {Option::count, "-n"}, {Option::path, "-o"}};
  std::string flag = short_flags.contains(remedy.option)
                         ? short_flags.at(remedy.option)
                         : "--" + std::string(name_of(remedy.option));
  std::ranges::replace(flag, '_', '-');
  return remedy.value.empty() ? flag : flag + " " + remedy.value;
}

void silence() { silenced = true; }

void print(std::string_view text) {
  if (!silenced) write_file("-", text);
}

void print_json(const Json& result) { result.dump_to(print, as_flag); }

void tell(const Message& line) {
  if (silenced) return;
  if (status_line_shown) set_status_line("");
  std::fputs(("gputopo: " + printable(line.worded(as_flag)) + "\n").c_str(), stderr);
}

void warn(const Message& line) { tell(say("warning: {}", line)); }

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
