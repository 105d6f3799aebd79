#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "formats/nccl_log/line.hpp"
#include "formats/nccl_log/other_output.hpp"
#include "gputopo/job_log.hpp"

namespace gputopo {

/// Reads NCCL's lines out of any text, which comes in pieces. It keeps little of each process.
class NcclLogReader {
 public:
  explicit NcclLogReader(std::string source);

  /// Throws InputError past the limit on processes.
  void feed(std::string_view piece);
  bool found_any() const { return has_nccl_line_ || log_.fatal; }

  struct Read {
    std::optional<JobLog> log;
    std::optional<std::string> other_output;
  };
  Read finish() &&;

 private:
  void read_lines(std::string_view lines);
  void read_line(std::string_view line);
  void read_plain_line(std::string_view line);
  void read_message(const NcclLine& line, bool cut);
  void read_warning(const NcclLine& line);
  LoggedError error_here(std::string_view text) const;
  LoggedProcess& process_of(const NcclLine& line);
  void drop_splices();

  JobLog log_;
  OtherOutput other_;
  std::string unended_;
  bool has_nccl_line_ = false;
  std::int64_t line_number_ = 1;
  std::map<std::pair<int, std::string>, std::size_t> place_of_process_;
  std::vector<std::int64_t> lines_of_process_;
  std::size_t last_process_ = 0;
};

/// A file that may be a job's log.
struct SiftedFile {
  std::string name;
  std::optional<JobLog> log;
  /// Without a log, the whole file. With one, as OtherOutput gives it.
  std::optional<std::string> content;
};

/// Reads a file or `-` once. Throws InputError, also for one past the size limit that is no log.
SiftedFile sift_file(const std::string& path);

}  // namespace gputopo
