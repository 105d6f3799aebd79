#include "formats/text/source_file.hpp"

#include "base/allowance.hpp"
#include "base/files.hpp"
#include "base/message.hpp"
#include "base/text.hpp"

namespace gputopo {
namespace {

// gzip, zip, xz, zstd, bzip2 and tar.
bool is_archive(std::string_view bytes) {
  for (const std::string_view magic : {"\x1f\x8b", "PK\x03\x04", "\3757zXZ", "\x28\xb5\x2f\xfd"}) {
    if (bytes.starts_with(magic)) return true;
  }
  const auto has_at = [&](std::size_t at, std::string_view magic) {
    return bytes.size() > at && bytes.substr(at).starts_with(magic);
  };
  return (has_at(0, "BZh") && has_at(4, "1AY&SY")) || has_at(257, "ustar");
}

// Line numbers stay as they were.
std::string without_code_fence(std::string text) {
  const std::string_view body = trim(text);
  if (!body.starts_with("```") || !body.ends_with("\n```")) return text;
  text.erase(text.rfind("```"));
  const auto opening = text.find("```");
  return text.erase(opening, text.find('\n', opening) - opening);
}

std::string unwrap(std::string_view content) {
  check_limit(std::ssize(content), limits::file_bytes, "bytes (64 MiB) in one file");
  if (is_archive(content)) throw InputError("it is an archive; unpack it, and give what is inside");
  return without_code_fence(normalise_text(content));
}

}  // namespace

SourceFile::SourceFile(std::string_view content, std::string name)
    : name_(std::move(name)), unwrapped_(naming(name_, [&] { return unwrap(content); })) {}

SourceFile::SourceFile(const std::string& path) : SourceFile(read_file(path), name_of_file(path)) {}

}  // namespace gputopo
