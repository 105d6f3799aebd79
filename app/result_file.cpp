#include "result_file.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>

#include "base/files.hpp"
#include "console.hpp"
#include "gputopo/error.hpp"

namespace gputopo::app {

ResultFile::ResultFile(std::string path, bool resuming) : path_(std::move(path)) {
  if (path_.empty() || path_ == "-") return;
  std::error_code ignored;
  const auto status = std::filesystem::status(path_, ignored);
  if (is_directory(status)) throw InputError("cannot write " + path_ + ": it is a folder");
  // It may be absent, or another run may just have moved it.
  if (::access(path_.c_str(), W_OK) != 0 && errno != ENOENT) refuse_to_write();
  regular_ = !exists(status) || is_regular_file(status);
  if (!regular_) return;
  const auto target = std::filesystem::weakly_canonical(path_, ignored);
  const std::string folder = target.has_parent_path() ? target.parent_path().string() : ".";
  if (::access((folder + "/.").c_str(), W_OK) != 0) refuse_to_write();
  holds_result_ = exists(status) && std::filesystem::file_size(path_, ignored) > 0;
  if (holds_result_ && resuming) own_ = read_file(path_);
}

void ResultFile::save(const Measurement& measurement) {
  std::string text = measurement_text(measurement, as_flag);
  const bool found = follow_own_result();
  if (found && text == own_) return;
  if (moved_) {
    write_file(path_, text);  // no other run touches a numbered name
  } else {
    for (const std::string& kept : write_file_keeping_others(path_, text, own_)) {
      tell(fmt::format("the earlier {} is kept as {}", path_, kept));
    }
    // Another run may have moved our unfinished result aside while we wrote.
    if (const auto stale = found && has_saved_ ? numbered_own_result() : std::nullopt)
      ::unlink(stale->c_str());
  }
  own_ = std::move(text);
  has_saved_ = true;
}

void ResultFile::save_if_due(const Measurement& measurement) {
  if (!regular_ || Clock::now() - saved_ < std::chrono::seconds(5)) return;
  try {
    save(measurement);
  } catch (const InputError&) {  // the last save reports it, if it lasts
  }
  saved_ = Clock::now();
}

void ResultFile::refuse_to_write() const {
  throw InputError(fmt::format("cannot write {}: {}", path_, std::strerror(errno)));
}

std::optional<std::string> ResultFile::numbered_own_result() const {
  std::error_code error;
  const auto target = std::filesystem::absolute(written_file(path_), error);
  for (std::filesystem::directory_iterator entry(target.parent_path(), error), end; entry != end;
       entry.increment(error)) {
    const std::filesystem::path& name = entry->path();
    const bool numbered =
        name.extension().string().find_first_not_of(".0123456789") == std::string::npos;
    if (numbered && name.stem() == target.filename() && file_holds(name, own_)) return name;
  }
  return std::nullopt;
}

// Or two runs would push each other's unfinished results aside at every save.
bool ResultFile::follow_own_result() {
  if (!regular_ || own_.empty()) return false;
  if (file_holds(path_, own_)) return true;
  const auto name = moved_ ? std::nullopt : numbered_own_result();
  if (!name) return false;
  tell(fmt::format("another run has taken {}, so this one goes on in {}", path_, *name));
  path_ = *name;
  moved_ = true;
  return true;
}

}  // namespace gputopo::app
