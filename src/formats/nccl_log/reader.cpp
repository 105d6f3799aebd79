#include "formats/nccl_log/reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/allowance.hpp"
#include "base/files.hpp"
#include "base/message.hpp"
#include "base/text.hpp"
#include "formats/nccl_log/messages.hpp"
#include "formats/text/paste.hpp"

namespace gputopo {
namespace {

// NCCL ends its lines, so in a longer one only the end can be NCCL's.
constexpr std::size_t longest_line = 16384;

// A progress bar ends its lines with the first. As in an editor, only the second is counted.
constexpr std::string_view line_ends = "\r\n";

// Takes the text up to and with the first `end`, or else all of it.
std::string_view take_through(std::string_view& text, char end) {
  const std::string_view taken = text.substr(0, std::min(text.find(end), text.size() - 1) + 1);
  text.remove_prefix(taken.size());
  return taken;
}

std::string_view end_of(std::string_view line) {
  return line.substr(line.size() - std::min(line.size(), longest_line));
}

// A container's log as JSON spells the end of a line.
std::string_view up_to_line_end(std::string_view message) {
  return trim(message.substr(0, std::min(message.find("\\r"), message.find("\\n"))));
}

// `2025-01-31 23:59:59`, from NCCL's `[%F %T]` or a launcher's ISO time.
std::string time_in(std::string_view prefix) {
  constexpr std::string_view shape = "0000-00-00 00:00:00";
  const auto fits = [](char letter, char wanted) {
    return wanted == '0' ? is_one_of(letter, decimal_digits)
                         : letter == wanted || (wanted == ' ' && letter == 'T');
  };
  const auto* start = std::search(prefix.begin(), prefix.end(), shape.begin(), shape.end(), fits);
  std::string time(prefix.substr(start - prefix.begin(), shape.size()));
  std::ranges::replace(time, 'T', ' ');
  return time;
}

// nccl-tests prints a row in parts, so NCCL's line may come in the middle of one.
bool may_hold_a_row(std::string_view before) {
  constexpr std::string_view gap = "   ";
  return contains(trim(before), gap);
}

void drop_lone_paths(std::vector<LoggedPath>& paths) {
  if (std::ranges::none_of(paths, &LoggedPath::repeated)) return;
  std::erase_if(paths, [](const LoggedPath& path) { return !path.repeated; });
}

// Our own results quote NCCL's warnings.
bool starts_own_document(std::string_view text) {
  return trim(text).starts_with('{') && contains(text, "\"gputopo-");
}

}  // namespace

NcclLogReader::NcclLogReader(std::string source) { log_.source = std::move(source); }

void NcclLogReader::feed(std::string_view piece) {
  if (const std::size_t first = find_any(piece, line_ends) + 1; first <= piece.size()) {
    const std::size_t last = piece.find_last_of(line_ends) + 1;
    read_lines(unended_ += end_of(piece.substr(0, first)));
    unended_.clear();
    read_lines(piece.substr(first, last - first));
    piece.remove_prefix(last);
  }
  unended_ += end_of(piece);
  if (unended_.size() > 2 * longest_line) unended_.erase(0, unended_.size() - longest_line);
}

void NcclLogReader::read_lines(std::string_view lines) {
  if (!other_.may_want(lines) && !contains(lines, "CCL")) {
    line_number_ += std::ranges::count(lines, '\n');
    return;
  }
  while (!lines.empty()) {
    std::string_view numbered = take_through(lines, '\n');
    const bool counts = numbered.ends_with('\n');
    while (!numbered.empty()) read_line(take_through(numbered, '\r'));
    if (counts) ++line_number_;
  }
}

void NcclLogReader::read_line(std::string_view line) {
  const bool ended = is_one_of(line.back(), line_ends);
  line = end_of(line);
  if (!contains(line, "CCL")) return other_.add(line_number_, line);
  const std::string plain = contains(line, "\x1b") ? without_colours(line) : "";
  std::optional<NcclLine> found = find_nccl_line(plain.empty() ? line : plain);
  if (!found) read_plain_line(plain.empty() ? line : plain);
  bool tells_others = !found || may_hold_a_row(found->before);
  while (found) {
    const std::optional<NcclLine> next = find_nccl_line(found->message);
    found->message = up_to_line_end(next ? next->before : found->message);
    log_.garbled = log_.garbled || next;
    read_message(*found, next || !ended);
    tells_others = tells_others || found->warns || !version_in_banner(found->message).empty();
    found = next;
  }
  if (tells_others) other_.add(line_number_, line);
}

void NcclLogReader::read_plain_line(std::string_view line) {
  if (contains(line, "] NCCL INFO ")) log_.garbled = true;
  if (!log_.fatal && tells_of_failed_collective(line)) log_.fatal = error_here(line);
  const std::size_t banner = line.find("CCL version ");
  if (log_.version.empty() && banner != std::string_view::npos && banner > 0) {
    log_.version = version_in_banner(up_to_line_end(line.substr(banner - 1)));
  }
}

void NcclLogReader::read_message(const NcclLine& line, bool cut) {
  if (!std::exchange(has_nccl_line_, true)) other_.keep_start();
  if (line.warns) return read_warning(line);
  const InfoTopic topic = topic_of_info(line.message);
  if (topic != InfoTopic::other) read_nccl_info(topic, line.message, cut, process_of(line), log_);
}

void NcclLogReader::read_warning(const NcclLine& line) {
  LoggedProcess& process = process_of(line);
  const WarningKind kind = kind_of_warning(line.message);
  const bool echo = kind == WarningKind::echo;
  const bool is_first = process.errors.empty() || (process.errors.back().echo && !echo);
  const bool ends_job = kind == WarningKind::fatal && !log_.fatal;
  if (kind == WarningKind::advice || !(is_first || ends_job)) return;
  LoggedError error = error_here(line.message);
  const std::string_view start = line.message.substr(0, 1024);
  error.host = line.host;
  error.nic = nic_in_warning(start);
  error.peer = address_in(start);
  error.time = time_in(line.before);
  error.echo = echo;
  error.of_hardware = contains(start, "uncorrectable ECC");
  if (ends_job) log_.fatal = error;
  if (is_first) process.errors.push_back(std::move(error));
}

LoggedError NcclLogReader::error_here(std::string_view text) const {
  constexpr std::size_t longest_quote = 300;
  return {log_.source, line_number_, printable(trim(text).substr(0, longest_quote))};
}

LoggedProcess& NcclLogReader::process_of(const NcclLine& line) {
  std::vector<LoggedProcess>& processes = log_.processes;
  if (processes.empty() || processes[last_process_].pid != line.pid ||
      processes[last_process_].host != line.host) {
    const auto [place, is_new] =
        place_of_process_.try_emplace({line.pid, std::string(line.host)}, processes.size());
    if (is_new) {
      check_limit(std::ssize(processes) + 1, limits::logged_processes, "processes in one log");
      processes.push_back({std::string(line.host), line.pid});
      lines_of_process_.push_back(0);
    }
    last_process_ = place->second;
  }
  ++lines_of_process_[last_process_];
  return processes[last_process_];
}

// Each process writes its lines in blocks, so the start of one line may get the end of another.
// What comes of that is rare, where a true process has many lines and a true path one a channel.
void NcclLogReader::drop_splices() {
  constexpr std::int64_t most_spliced_lines = 2;
  std::vector<LoggedProcess>& processes = log_.processes;
  const auto is_sure = [&](std::size_t at) {
    return lines_of_process_[at] > most_spliced_lines || !processes[at].errors.empty();
  };
  std::set<int> busy_pids;
  for (std::size_t at = 0; at < processes.size(); ++at) {
    if (lines_of_process_[at] > most_spliced_lines) busy_pids.insert(processes[at].pid);
  }
  if (busy_pids.empty()) return;
  for (std::size_t at = 0; at < processes.size(); ++at) {
    if (!is_sure(at) && busy_pids.contains(processes[at].pid)) log_.garbled = true;
  }
  if (!log_.garbled) return;
  for (std::size_t at = 0; at < processes.size(); ++at) {
    if (!is_sure(at)) processes[at].host.clear();
    drop_lone_paths(processes[at].paths);
  }
  std::erase_if(processes, [](const LoggedProcess& each) { return each.host.empty(); });
}

NcclLogReader::Read NcclLogReader::finish() && {
  read_lines(unended_);
  if (!found_any()) return {};
  drop_splices();
  return {std::move(log_), std::move(other_).take()};
}

SiftedFile sift_file(const std::string& path) {
  const std::string name = name_of_file(path);
  NcclLogReader reader(name);
  std::string whole;
  std::size_t size = 0;
  bool is_own = false;
  read_in_pieces(path, [&](std::string_view piece) {
    if (size == 0) is_own = starts_own_document(piece);
    if (!is_own) naming(name, [&] { reader.feed(piece); });
    size += piece.size();
    if (reader.found_any() || size > limits::file_bytes) {
      std::string().swap(whole);
    } else {
      append_piece(whole, piece);
    }
    return reader.found_any() || size <= limits::bytes_before_job_log;
  });
  auto [log, other_output] = naming(name, [&] { return std::move(reader).finish(); });
  if (log) return {name, std::move(log), std::move(other_output)};
  if (size > limits::file_bytes) refuse_large_file(name);
  return {name, std::nullopt, std::move(whole)};
}

namespace {

JobLog required_log(std::optional<JobLog> log, const std::string& name) {
  if (log) return std::move(*log);
  throw InputError(name + ": no line of NCCL found in it; run the job with NCCL_DEBUG=INFO");
}

}  // namespace

JobLog load_job_log(const std::string& path) {
  return required_log(sift_file(path).log, name_of_file(path));
}

JobLog parse_job_log(std::string_view content, const std::string& name) {
  NcclLogReader reader(name);
  const auto read = [&] {
    reader.feed(content);
    return std::move(reader).finish().log;
  };
  return required_log(naming(name, read), name);
}

}  // namespace gputopo
