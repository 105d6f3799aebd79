#pragma once

#include <chrono>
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

  /// An earlier result that is not being resumed is kept under a numbered name.
  void save(const Measurement& measurement);
  void save_if_due(const Measurement& measurement);

 private:
  using Clock = std::chrono::steady_clock;

  void require_writable(const std::string& path) const;
  void keep_old();

  std::string path_;
  bool regular_ = false;
  bool holds_result_ = false;
  bool must_keep_old_ = false;
  Clock::time_point saved_ = Clock::now();
};

}  // namespace gputopo::app
