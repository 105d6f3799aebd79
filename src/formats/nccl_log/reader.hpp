#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "formats/nccl_log/line.hpp"
#include "gputopo/job_log.hpp"

namespace gputopo {

/// What a job's log holds for the readers of topologies and results. Lines keep their numbers.
class OtherOutput {
 public:
  void add(std::int64_t number, std::string_view line);
  bool may_want(std::string_view lines) const;
  /// All of it, or where that is much, only the runs of nccl-tests. Nothing if those are too.
  std::optional<std::string> take() &&;

 private:
  struct Lines {
    std::size_t room;
    std::optional<std::string> text{std::in_place};
    std::int64_t count = 0;
    void add(std::int64_t number, std::string_view line);
  };

  Lines all_{std::size_t{1} << 20};
  Lines runs_{std::size_t{24} << 20};
  bool in_run_ = false;
};

/// Reads NCCL's lines out of any text, which comes in pieces. It keeps little of each process.
class NcclLogReader {
 public:
  explicit NcclLogReader(std::string source);

  /// Throws InputError past the limit on processes.
  void feed(std::string_view piece);
  bool found_any() const { return !log_.processes.empty() || log_.fatal; }

  struct Read {
    std::optional<JobLog> log;
    std::optional<std::string> other_output;
  };
  Read finish() &&;

 private:
  void read_lines(std::string_view lines);
  void read_line(std::string_view line, bool ended);
  void read_plain_line(std::string_view line);
  void read_message(const NcclLine& line, bool cut);
  void read_warning(const NcclLine& line, LoggedProcess& process);
  LoggedError error_here(std::string_view text) const;
  LoggedProcess& process_of(const NcclLine& line);
  void mend_host_names();

  JobLog log_;
  OtherOutput other_;
  std::string unended_;
  std::int64_t line_number_ = 0;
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
