#include "discover/scontrol.hpp"

#include <array>
#include <cstdio>

#include "base/message.hpp"
#include "base/text.hpp"
#include "gputopo/limits.hpp"

namespace gputopo {

std::string scontrol_topology() {
  std::FILE* pipe =
      ::popen("scontrol show topology 2>&1 </dev/null", "re");  // NOLINT(cert-env33-c)
  if (!pipe) throw Unavailable("scontrol cannot be started");
  std::string text;
  std::array<char, 1 << 14> piece{};
  while (const std::size_t size = std::fread(piece.data(), 1, piece.size(), pipe)) {
    if (text.size() <= limits::file_bytes) text.append(piece.data(), size);
  }
  if (::pclose(pipe) == 0) return text;
  const std::string_view told = trim(text);
  throw Unavailable(say("'scontrol show topology' failed ({}); give {} a file",
                        printable(told.substr(told.rfind('\n') + 1, 200)), Option::network));
}

}  // namespace gputopo
