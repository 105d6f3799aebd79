#include "gputopo/measure.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "commands/commands.hpp"
#include "console.hpp"
#include "gputopo/error.hpp"
#include "gputopo/report.hpp"
#include "render/report_json.hpp"
#include "util/files.hpp"
#include "util/sizes.hpp"
#include "util/text.hpp"

namespace gputopo::app {
namespace {

std::atomic<int> stop_signal = 0;

void catch_stop_signals() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    const auto before = std::signal(number, [](int caught) { stop_signal = caught; });
    if (number == SIGHUP && before == SIG_IGN) std::signal(number, SIG_IGN);  // under nohup
  }
}

/// The file of `-o`, which is saved now and then in case the process is killed outright.
class ResultFile {
 public:
  /// Throws InputError if it cannot be written.
  ResultFile(std::string path, bool resuming) : path_(std::move(path)) {
    if (path_.empty() || path_ == "-") return;
    std::error_code ignored;
    const auto status = std::filesystem::status(path_, ignored);
    if (is_directory(status)) throw InputError("cannot write " + path_ + ": it is a folder");
    if (exists(status)) require_writable(path_);
    regular_ = !exists(status) || is_regular_file(status);
    if (!regular_) return;
    const auto target = std::filesystem::weakly_canonical(path_, ignored);
    require_writable((target.has_parent_path() ? target.parent_path().string() : ".") + "/.");
    holds_result_ = exists(status) && std::filesystem::file_size(path_, ignored) > 0;
    must_keep_old_ = holds_result_ && !resuming;
  }

  const std::string& path() const { return path_; }
  bool regular() const { return regular_; }
  bool holds_result() const { return holds_result_; }

  void save(const Measurement& measurement) {
    if (must_keep_old_) keep_old();
    write_file(path_, measurement_text(measurement));
  }

  void save_if_due(const Measurement& measurement) {
    if (!regular_ || Clock::now() - saved_ < std::chrono::seconds(5)) return;
    try {
      save(measurement);
    } catch (const InputError&) {  // the last save reports it, if it lasts
    }
    saved_ = Clock::now();
  }

 private:
  using Clock = std::chrono::steady_clock;

  void require_writable(const std::string& path) const {
    if (::access(path.c_str(), W_OK) == 0) return;
    throw InputError(fmt::format("cannot write {}: {}", path_, std::strerror(errno)));
  }

  void keep_old() {
    int number = 1;
    while (std::filesystem::exists(fmt::format("{}.{}", path_, number))) ++number;
    const std::string kept = fmt::format("{}.{}", path_, number);
    write_file(kept, read_file(path_));
    must_keep_old_ = false;
    tell(fmt::format("the earlier {} is kept as {}", path_, kept));
  }

  std::string path_;
  bool regular_ = false;
  bool holds_result_ = false;
  bool must_keep_old_ = false;
  Clock::time_point saved_ = Clock::now();
};

bool is_smart_terminal(int descriptor) {
  const char* terminal = std::getenv("TERM");
  return ::isatty(descriptor) == 1 && (!terminal || std::string_view(terminal) != "dumb");
}

void set_status_line(const std::string& text) {
  if (is_smart_terminal(STDERR_FILENO)) std::fputs(("\r\x1b[K" + text).c_str(), stderr);
}

std::string progress_line(const MeasureProgress& progress) {
  std::string line = fmt::format("measured {} of {}", progress.done, progress.total);
  if (!progress.seconds_left) return line;
  const auto left = static_cast<std::int64_t>(*progress.seconds_left + 0.99);
  return fmt::format("{}, about {}:{:02} left", line, left / 60, left % 60);
}

MeasureRequest measure_request(const Arguments& arguments, const ResultFile& file) {
  MeasureRequest request{.backend = lower(arguments.text("--backend")),
                         .gpus = arguments.gpu_list("--gpus"),
                         .method = lower(arguments.text("--method")),
                         .parallel = arguments.has("--parallel")};
  if (arguments.has("--sizes")) {
    for (const auto size : parse_sizes(join(arguments.texts("--sizes"), ","))) {
      request.sizes.push_back(static_cast<std::int64_t>(size));
    }
  }
  if (arguments.has("--timeout")) {
    const std::string text = arguments.text("--timeout");
    request.timeout = parse_double(text);
    if (request.timeout.value_or(0) <= 0) {
      throw InputError("--timeout is " + in_quotes(text) + "; give seconds, more than 0");
    }
  }
  if (!arguments.has("--resume")) return request;
  if (!file.regular()) throw InputError("--resume needs -o FILE, the result to finish");
  if (file.holds_result()) {
    request.resume = load_measurement(file.path());
  } else {
    tell(file.path() + " holds nothing to resume, so measuring starts from the beginning");
  }
  return request;
}

int cells_with(const Measurement& measurement, Outcome outcome) {
  int count = 0;
  for (const MeasuredMatrix& matrix : measurement.matrices) {
    for (const auto& row : matrix.cells) {
      count += static_cast<int>(std::ranges::count(row, outcome, &Cell::outcome));
    }
  }
  return count;
}

void print_measurement(const Measurement& measurement, bool json) {
  const std::vector<ReportInput> inputs{{measurement}};
  if (json) return print(to_json(inputs).dump());
  const char* no_colour = std::getenv("NO_COLOR");
  const bool colour = is_smart_terminal(STDOUT_FILENO) && (!no_colour || *no_colour == '\0');
  const Rendered report =
      render_report(inputs, colour ? ReportFormat::coloured_text : ReportFormat::text);
  print(report.content);
}

int measuring_status(const MeasureResult& result, const ResultFile& file) {
  const Measurement& measurement = result.measurement;
  const int lost =
      cells_with(measurement, Outcome::failed) + cells_with(measurement, Outcome::hung);
  const int wrong = cells_with(measurement, Outcome::wrong_bytes);
  if (lost > 0) warn(counted(lost, "test") + " failed or hung");
  if (wrong > 0) {
    tell(fmt::format("error: {} delivered WRONG BYTES; jobs on this machine may compute wrongly",
                     counted(wrong, "test")));
  }
  if (result.stopped) {
    tell(file.regular() ? "stopped; the same command with --resume finishes it"
                        : "stopped; only a run with -o FILE can be resumed");
    return 128 + stop_signal;
  }
  if (wrong > 0) return 1;
  if (cells_with(measurement, Outcome::measured) > 0) return 0;
  tell("error: no test gave a figure");
  return 3;
}

int deliver(const MeasureResult& result, ResultFile& file, bool json) {
  const Measurement& measurement = result.measurement;
  if (!file.path().empty()) {
    try {
      file.save(measurement);
    } catch (const InputError& error) {
      if (file.path() == "-") throw;
      tell(fmt::format("error: {}; the result goes to stdout instead", error.what()));
      print(measurement_text(measurement));
      return 2;
    }
    if (file.regular()) tell(fmt::format("saved {0}; 'gputopo report {0}' draws it", file.path()));
  }
  const bool drawn = file.path().empty() && cells_with(measurement, Outcome::measured) > 0;
  if (drawn || (json && file.path() != "-")) print_measurement(measurement, json);
  return measuring_status(result, file);
}

int measure_links(const Arguments& arguments) {
  ResultFile file(arguments.text("--output"), arguments.has("--resume"));
  const MeasureHooks hooks{.progress =
                               [&](const MeasureProgress& progress, const Measurement& so_far) {
                                 // Until now there is nothing to keep, and Ctrl-C must end a driver
                                 // that hangs.
                                 if (progress.done == 0) catch_stop_signals();
                                 set_status_line("");
                                 file.save_if_due(so_far);
                                 set_status_line(progress_line(progress));
                               },
                           .warn =
                               [](const std::string& text) {
                                 set_status_line("");
                                 warn(text);
                               },
                           .should_stop = [] { return stop_signal != 0; }};
  const MeasureResult result = measure(measure_request(arguments, file), hooks);
  set_status_line("");
  int status = 2;
  try {
    status = deliver(result, file, arguments.has("--json"));
  } catch (const Error& error) {
    tell(fmt::format("error: {}", error.what()));
  }
  if (result.copies_running) std::_Exit(status);
  return status;
}

}  // namespace

Command measure_command() {
  return {
      "measure",
      "Measure the bandwidth and latency of every link",
      "gputopo measure --parallel -o node.json",
      {offering({"--backend", "NAME", "cuda, hip or host (default: the GPUs' runtime, else host)"},
                {"cuda", "hip", "host"}),
       {"--gpus", "LIST", "Measure only these GPUs, such as 0,2,4-7", true},
       {"--sizes", "LIST", "Sizes or a sweep, such as 1M,1G or 4K:1G:4 (default: 4M,64M)", true},
       offering({"--method", "NAME", "copy-engine (the default), kernel or both"},
                {"copy-engine", "kernel", "both"}),
       {"--parallel", "", "Run at once the pairs that share no link or engine"},
       {"--timeout", "SECONDS", "When a pair's test counts as hung (default: 30, more if large)"},
       {"--resume", "", "Finish the result in the file of -o"},
       {"-o,--output", "FILE", "Save the result, for report (default: draw it here)"},
       {"--json", "", "Print one JSON object, as report does"}},
      measure_links};
}

}  // namespace gputopo::app
