#include "base/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <initializer_list>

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

// False if the time ran out.
bool wait_until_ready(int descriptor, short event, int milliseconds = -1) {
  pollfd request{descriptor, event, 0};
  int ready = 0;
  while ((ready = ::poll(&request, 1, milliseconds)) < 0 && errno == EINTR) {
  }
  return ready != 0;
}

// A terminal takes a paste, and /dev/null is an empty file. Other devices never end, or block.
bool is_endless_device(int descriptor, const struct stat& status) {
  if (!S_ISCHR(status.st_mode)) return S_ISBLK(status.st_mode);
  struct stat null {};
  return ::isatty(descriptor) == 0 &&
         (::stat("/dev/null", &null) != 0 || null.st_rdev != status.st_rdev);
}

// Gives whether anything came.
bool read_to_end(int descriptor, const std::string& name, const PieceTaker& take) {
  std::array<char, 65536> buffer;
  for (bool any = false;;) {
    const auto count = ::read(descriptor, buffer.data(), buffer.size());
    if (count == 0) return any;
    if (count < 0 && errno != EINTR && errno != EAGAIN) throw system_error("read", name);
    if (count < 0) {
      wait_until_ready(descriptor, POLLIN);
      continue;
    }
    any = true;
    if (!take({buffer.data(), static_cast<std::size_t>(count)})) return true;
  }
}

// While it lives, what would end the process by one of these signals fails with an errno.
class HeldSignals {
 public:
  HeldSignals(std::initializer_list<int> signals) {
    ::pthread_sigmask(SIG_BLOCK, nullptr, &before_);
    ::sigemptyset(&held_);
    for (const int signal : signals) {
      if (::sigismember(&before_, signal) == 0) ::sigaddset(&held_, signal);
    }
    ::pthread_sigmask(SIG_BLOCK, &held_, nullptr);
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals() {
    const timespec no_wait{};
    while (::sigtimedwait(&held_, nullptr, &no_wait) > 0) {
    }
    ::pthread_sigmask(SIG_SETMASK, &before_, nullptr);
  }

 private:
  sigset_t before_{};
  sigset_t held_{};
};

void write_all(int descriptor, std::string_view content, const std::string& name) {
  if (descriptor < 0) throw system_error("write", name);
  while (!content.empty()) {
    const auto written = ::write(descriptor, content.data(), content.size());
    if (written < 0 && errno != EINTR && errno != EAGAIN) throw system_error("write", name);
    if (written < 0) wait_until_ready(descriptor, POLLOUT);
    if (written > 0) content.remove_prefix(written);
  }
}

// The file that a path leads to, be it there yet or not. It is empty for /dev/stdout and the like,
// which stand for a file that is open already, perhaps for appending.
std::filesystem::path follow_links(std::filesystem::path path) {
  constexpr int most_links = 40;  // stat has refused a loop by now
  std::error_code error;
  for (int link = 0; link < most_links && is_symlink(path, error); ++link) {
    const auto folder = canonical(absolute(path, error).parent_path(), error);
    if (folder.string().starts_with("/proc/") && folder.filename() == "fd") return {};
    path = folder / read_symlink(path, error);
  }
  return path;
}

// Fails with EEXIST if the name is taken, also from another host.
bool create_empty(const std::string& path) {
  return Descriptor(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)).get() >= 0;
}

// Of all who try this at once, one gets the file. The others get no name.
std::string move_to_numbered_name(const std::string& path) {
  for (int number = 1;; ++number) {
    std::string name = fmt::format("{}.{}", path, number);
    if (!create_empty(name)) {
      if (errno == EEXIST) continue;
      throw system_error("write", name);
    }
    if (::rename(path.c_str(), name.c_str()) == 0) return name;
    const int cause = errno;
    ::unlink(name.c_str());
    errno = cause;
    if (cause != ENOENT) throw system_error("write", path);
    return "";
  }
}

// A file's next content, beside it. Where the file system allows, it has no name until it is whole,
// so that a kill leaves nothing behind.
class Draft {
 public:
  Draft(const std::filesystem::path& target, mode_t mode)
      : target_(target),
        folder_(target.has_parent_path() ? target.parent_path() : "."),
        file_(create(mode)) {}
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    if (!name_.empty()) ::unlink(name_.c_str());
  }

  int get() const { return file_.get(); }

  /// Sets errno on failure.
  bool replace_target() { return finish() && moved(::rename(name_.c_str(), target_.c_str())); }

  /// Fails with EEXIST if the target is there.
  bool become_target() {
    if (!finish()) return false;
    if (::link(name_.c_str(), target_.c_str()) == 0) {
      ::unlink(name_.c_str());
      return moved(0);
    }
    // Some file systems have no hard links.
    if (errno == EEXIST || !create_empty(target_)) return false;
    return replace_target();
  }

 private:
  bool finish() {
    const auto link = [&](const char* name) {
      return ::linkat(AT_FDCWD, open_name(get()).c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW);
    };
    return ::fsync(get()) == 0 && (!name_.empty() || take_free_name(link) >= 0);
  }

  bool moved(int status) {
    if (status != 0) return false;
    name_.clear();
    // Makes the new name outlast a crash. The file is whole either way.
    const Descriptor folder(::open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (folder.get() >= 0) ::fsync(folder.get());
    return true;
  }

  static std::string open_name(int descriptor) {
    return fmt::format("/proc/self/fd/{}", descriptor);
  }

  int create(mode_t mode) {
    const int nameless = ::open(folder_.c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, mode);
    if (nameless >= 0 && ::access(open_name(nameless).c_str(), F_OK) == 0) return nameless;
    if (nameless >= 0) ::close(nameless);
    return take_free_name([&](const char* name) {
      return ::open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    });
  }

  // Process ids repeat among containers and the hosts of a shared folder.
  template <typename Make>
  int take_free_name(Make make) {
    for (int attempt = 0;; ++attempt) {
      const auto name = folder_ / fmt::format(".gputopo-{}-{}.part", ::getpid(), attempt);
      const int result = make(name.c_str());
      if (result >= 0) name_ = name;
      if (result >= 0 || errno != EEXIST) return result;
    }
  }

  std::filesystem::path target_, folder_, name_;
  Descriptor file_;
};

// Only root can give a file away, but any member of its group can keep that.
void keep_access(int descriptor, const struct stat& old) {
  [[maybe_unused]] const bool kept = ::fchown(descriptor, old.st_uid, old.st_gid) == 0 ||
                                     ::fchown(descriptor, static_cast<uid_t>(-1), old.st_gid) == 0;
  ::fchmod(descriptor, old.st_mode & 0777);
}

}  // namespace

std::string name_of_file(const std::string& path) { return path == "-" ? "standard input" : path; }

void read_in_pieces(const std::string& path, const PieceTaker& take) {
  const std::string name = name_of_file(path);
  // Without O_NONBLOCK, a named pipe that nobody writes to would never open.
  const Descriptor file(path == "-"
                            ? ::dup(STDIN_FILENO)
                            : ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  struct stat status {};
  if (file.get() < 0 || ::fstat(file.get(), &status) != 0) throw system_error("read", name);
  if (is_endless_device(file.get(), status)) {
    throw InputError(
        fmt::format("{}: it is a device; give a file or pipe within the limit of {} MiB", name,
                    limits::file_bytes >> 20));
  }
  constexpr int wait_seconds = 3;
  const bool silent =
      S_ISFIFO(status.st_mode) && !wait_until_ready(file.get(), POLLIN, 1000 * wait_seconds);
  // A slow writer makes a read wait. With none, it ends at once.
  if (!read_to_end(file.get(), name, take) && silent) {
    throw InputError(
        fmt::format("{}: nothing came through this pipe; start its writer first", name));
  }
}

void append_piece(std::string& content, std::string_view piece) {
  // To double a large string holds it twice, where pages that are only reserved cost nothing.
  if (content.size() + piece.size() > limits::file_bytes / 8) content.reserve(limits::file_bytes);
  content += piece;
}

void refuse_large_file(const std::string& name) {
  throw InputError(fmt::format("{}: larger than the limit of {} MiB for one file", name,
                               limits::file_bytes >> 20));
}

std::string read_file(const std::string& path) {
  std::string content;
  read_in_pieces(path, [&](std::string_view piece) {
    if (content.size() + piece.size() > limits::file_bytes) refuse_large_file(name_of_file(path));
    append_piece(content, piece);
    return true;
  });
  return content;
}

void write_file(const std::string& path, std::string_view content) {
  if (path == "-") {
    const HeldSignals held{SIGXFSZ};  // not SIGPIPE, by which `| head` ends a command in silence
    write_all(STDOUT_FILENO, content, "standard output");
    return;
  }
  const HeldSignals held{SIGXFSZ, SIGPIPE};
  struct stat old {};
  const bool exists = ::stat(path.c_str(), &old) == 0;
  if (exists ? ::access(path.c_str(), W_OK) != 0 : errno != ENOENT)
    throw system_error("write", path);
  const std::filesystem::path target = follow_links(path);
  if (target.empty() || (exists && !S_ISREG(old.st_mode))) {  // these cannot be replaced
    const Descriptor stream(::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY));
    write_all(stream.get(), content, path);
    return;
  }
  Draft draft(target, exists ? old.st_mode & 0777 : 0666);
  write_all(draft.get(), content, path);
  if (exists) keep_access(draft.get(), old);
  if (!draft.replace_target()) throw system_error("write", path);
}

std::string written_file(const std::string& path) { return follow_links(path); }

bool file_holds(const std::string& path, std::string_view content) {
  std::error_code error;
  if (std::filesystem::file_size(path, error) != content.size()) return false;
  try {
    return read_file(path) == content;
  } catch (const InputError&) {  // it has just been moved, or is another user's
    return false;
  }
}

std::vector<std::string> write_file_keeping_others(const std::string& path,
                                                   std::string_view content, std::string_view own) {
  struct stat old {};
  const bool exists = ::stat(path.c_str(), &old) == 0;
  const std::filesystem::path target = follow_links(path);
  if (path == "-" || target.empty() || (exists && !S_ISREG(old.st_mode))) {
    write_file(path, content);
    return {};
  }
  const HeldSignals held{SIGXFSZ};
  Draft draft(target, exists ? old.st_mode & 0777 : 0666);
  write_all(draft.get(), content, path);
  if (exists) keep_access(draft.get(), old);
  std::vector<std::string> kept;
  while (!draft.become_target()) {
    if (errno != EEXIST) throw system_error("write", path);
    if (std::string name = move_to_numbered_name(target); !name.empty()) kept.push_back(name);
  }
  std::erase_if(kept, [&](const std::string& name) {
    return (file_holds(name, own) || file_holds(name, "")) && ::unlink(name.c_str()) == 0;
  });
  return kept;
}

}  // namespace gputopo
