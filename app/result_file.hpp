#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "gputopo/measurement.hpp"

namespace gputopo::app {

/// The file of `measure -o`, which is saved now and then in case the process is killed outright.
class ResultFile {
 public:
  /// The path may be empty or `-`. Throws InputError if it cannot be written.
  ResultFile(std::string path, bool resuming);

  const std::string& path() const { return path_; }
  bool regular() const { return regular_; }
  bool holds_result() const { return holds_result_; }

  /// Another run's result is kept under a numbered name. If a later run has done that to ours, the
  /// path becomes that name.
  void save(const Measurement& measurement);
  void save_if_due(const Measurement& measurement);

 private:
  using Clock = std::chrono::steady_clock;

  [[noreturn]] void refuse_to_write() const;
  std::optional<std::string> numbered_own_result() const;
  /// Tells whether it is still there.
  bool follow_own_result();

  std::string path_;
  bool regular_ = false;
  bool holds_result_ = false;
  bool moved_ = false;
  bool has_saved_ = false;
  std::string own_;  ///< What this run last saved, or resumes.
  Clock::time_point saved_ = Clock::now();
};

}  // namespace gputopo::app
