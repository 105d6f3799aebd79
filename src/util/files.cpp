#include "util/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>

#include "gputopo/error.hpp"
#include "gputopo/limits.hpp"

namespace gputopo {
namespace {

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) ::close(number_);
  }
  int get() const { return number_; }

 private:
  int number_;
};

InputError system_error(std::string_view action, const std::string& path) {
  return InputError(fmt::format("cannot {} {}: {}", action, path, std::strerror(errno)));
}

bool write_all(int descriptor, std::string_view content) {
  while (!content.empty()) {
    const auto written = ::write(descriptor, content.data(), content.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) content.remove_prefix(written);
  }
  return true;
}

void append_utf8(std::string& text, std::uint32_t code) {
  if (code < 0x80) {
    text += static_cast<char>(code);
    return;
  }
  const int trailing = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>((0xff80 >> trailing & 0xff) | code >> (6 * trailing));
  for (int shift = 6 * (trailing - 1); shift >= 0; shift -= 6) {
    text += static_cast<char>(0x80 | (code >> shift & 0x3f));
  }
}

std::string from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit = [&](std::size_t at) -> std::uint32_t {
    return static_cast<unsigned char>(bytes[at + (big_endian ? 0 : 1)]) << 8 |
           static_cast<unsigned char>(bytes[at + (big_endian ? 1 : 0)]);
  };
  std::string text;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    std::uint32_t code = unit(at);
    if ((code & 0xfc00) == 0xd800 && at + 3 < bytes.size()) {
      at += 2;
      code = 0x10000 + ((code & 0x3ff) << 10 | (unit(at) & 0x3ff));
    }
    append_utf8(text, code);
  }
  return text;
}

std::string to_utf8(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe")) return from_utf16(bytes, false);
  if (bytes.starts_with("\xfe\xff")) return from_utf16(bytes, true);
  // UTF-16 with no mark shows in the zero half of its first letters.
  if (bytes.size() >= 4 && (bytes[0] == 0) != (bytes[1] == 0) &&
      (bytes[0] == 0) == (bytes[2] == 0) && (bytes[1] == 0) == (bytes[3] == 0)) {
    return from_utf16(bytes, bytes[0] == 0);
  }
  return std::string(bytes);
}

}  // namespace

std::string read_file(const std::string& path) {
  const Descriptor file(path == "-" ? ::dup(STDIN_FILENO)
                                    : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.get() < 0) throw system_error("read", path);
  std::string content;
  std::array<char, 65536> buffer;
  for (;;) {
    const auto count = ::read(file.get(), buffer.data(), buffer.size());
    if (count == 0) return content;
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw system_error("read", path);
    if (content.size() + count > limits::file_bytes) {
      throw InputError(fmt::format("{}: larger than the limit of {} MiB for one file", path,
                                   limits::file_bytes >> 20));
    }
    content.append(buffer.data(), count);
  }
}

void write_file(const std::string& path, std::string_view content) {
  if (path == "-") {
    if (!write_all(STDOUT_FILENO, content)) throw system_error("write", "standard output");
    return;
  }
  struct stat old {};
  const bool exists = ::stat(path.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) {  // a device or pipe cannot be replaced
    const Descriptor device(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (device.get() < 0 || !write_all(device.get(), content)) throw system_error("write", path);
    return;
  }
  const std::string target = exists ? std::filesystem::canonical(path).string() : path;
  const std::string draft = fmt::format("{}.{}.part", target, ::getpid());
  const Descriptor file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (file.get() < 0) throw system_error("write", path);
  if (exists) ::fchmod(file.get(), old.st_mode & 0777);
  if (!write_all(file.get(), content) || ::fsync(file.get()) != 0 ||
      ::rename(draft.c_str(), target.c_str()) != 0) {
    const int cause = errno;
    ::unlink(draft.c_str());
    errno = cause;
    throw system_error("write", path);
  }
}

std::string normalise_text(std::string_view bytes) {
  struct Replacement {
    std::string_view from, to;
  };
  static constexpr std::array<Replacement, 8> replacements{{
      {"\r\r\n", "\n"},
      {"\r\n", "\n"},
      {"\r", "\n"},
      {"\xef\xbb\xbf", ""},   // byte-order mark
      {"\xe2\x80\x8b", ""},   // zero-width space
      {"\xc2\xa0", " "},      // no-break space
      {"\xe2\x80\xaf", " "},  // narrow no-break space
      {"\xe2\x80\x87", " "},  // figure space
  }};
  const std::string text = to_utf8(bytes);
  std::string result;
  result.reserve(text.size());
  for (std::string_view rest = text; !rest.empty();) {
    const auto* match = replacements.end();
    if (rest[0] == '\r' || (rest[0] & 0x80) != 0) {
      match = std::ranges::find_if(replacements,
                                   [&](const auto& each) { return rest.starts_with(each.from); });
    }
    if (match != replacements.end()) {
      result += match->to;
      rest.remove_prefix(match->from.size());
      continue;
    }
    // Alone after ASCII, 0xa0 is Windows-1252's no-break space.
    const bool lone_space = rest[0] == '\xa0' && (result.empty() || (result.back() & 0x80) == 0);
    result += lone_space ? ' ' : rest[0];
    rest.remove_prefix(1);
  }
  return result;
}

int line_at(std::string_view text, std::size_t offset) {
  return 1 + static_cast<int>(std::ranges::count(text.substr(0, offset), '\n'));
}

}  // namespace gputopo
