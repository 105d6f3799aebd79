#include "formats/unwrap.hpp"

#include "util/text.hpp"

namespace gputopo {

bool is_archive(std::string_view bytes) {
  for (const std::string_view magic : {"\x1f\x8b", "PK\x03\x04", "\3757zXZ", "\x28\xb5\x2f\xfd"}) {
    if (bytes.starts_with(magic)) return true;
  }
  const auto has_at = [&](std::size_t at, std::string_view magic) {
    return bytes.size() > at && bytes.substr(at).starts_with(magic);
  };
  return (has_at(0, "BZh") && has_at(4, "1AY&SY")) || has_at(257, "ustar");
}

std::string without_code_fence(std::string text) {
  const std::string_view body = trim(text);
  if (!body.starts_with("```") || !body.ends_with("\n```")) return text;
  text.erase(text.rfind("```"));
  const auto opening = text.find("```");
  return text.erase(opening, text.find('\n', opening) - opening);
}

}  // namespace gputopo
