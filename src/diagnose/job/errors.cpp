// The error that a job's other errors followed from.

#include <fmt/format.h>

#include <map>
#include <set>
#include <tuple>

#include "base/collections.hpp"
#include "base/text.hpp"
#include "diagnose/job/job_view.hpp"

namespace gputopo::diagnose {
namespace {

// With each peer's host in place of its address, where one host has that.
std::vector<LoggedError> errors_of(const JobView& job) {
  std::map<std::string_view, std::set<std::string_view>> hosts_at;
  std::vector<LoggedError> errors;
  for (const JobLog* log : job.files) {
    for (const LoggedProcess& process : log->processes) {
      if (!process.address.empty()) hosts_at[process.address].insert(process.host);
      append(errors, process.errors);
    }
  }
  for (LoggedError& error : errors) {
    const auto found = hosts_at.find(error.peer);
    if (found != hosts_at.end() && found->second.size() == 1) error.peer = *found->second.begin();
  }
  return errors;
}

const LoggedError* fatal_line(const JobView& job) {
  for (const JobLog* log : job.files) {
    if (log->fatal) return &*log->fatal;
  }
  return nullptr;
}

// One broken connection has two suspects. Several may have just one end in common.
std::vector<std::string> hosts_to_blame(const JobView& job, const LoggedError& first) {
  if (first.echo) return {};
  if (first.peer.empty())
    return first.nic.empty() && !first.of_hardware ? std::vector<std::string>{}
                                                   : std::vector{first.host};
  const auto is_host = [&](const std::string& name) {
    return std::ranges::count(job.hosts, name, &JobHost::name) > 0;
  };
  std::vector<std::string> suspects = sorted_unique<std::string>({first.host, first.peer});
  for (const LoggedError& error : errors_of(job)) {
    if (error.echo || error.peer.empty()) continue;
    std::erase_if(suspects, [&](auto& name) { return name != error.host && name != error.peer; });
    // An address of no known host may be another name for a suspect.
    if (!is_host(error.peer)) return {};
  }
  return suspects.size() == 1 && first.host != first.peer ? suspects : std::vector<std::string>{};
}

std::string error_in_words(const JobView& job, const LoggedError& error) {
  std::string text = "the first error";
  if (!error.host.empty()) text += " is on " + error.host;
  if (!error.nic.empty()) text += fmt::format(" (NIC {})", printable(error.nic));
  if (!error.peer.empty()) text += ", towards " + printable(error.peer);
  const std::string file = job.files.size() > 1 ? " of " + printable(error.source) : "";
  return fmt::format("{}{} line {}{} says {}", text, error.host.empty() ? " names no host:" : ":",
                     error.line, file, error.text);
}

std::string step_after(const LoggedError& error, const std::vector<std::string>& blamed) {
  if (!blamed.empty()) return "run 'gputopo check' on " + blamed.front() + ", and check its cables";
  if (error.echo) return "another process went away; look for its last words";
  if (error.peer.empty()) return "read the log from that line on";
  return "either end or the switches between may be at fault; test each with another partner";
}

}  // namespace

std::optional<LoggedError> first_error(const JobView& job) {
  const std::vector<LoggedError> errors = errors_of(job);
  if (errors.empty()) {
    const LoggedError* fatal = fatal_line(job);
    return fatal ? std::optional(*fatal) : std::nullopt;
  }
  // Output is buffered, so times tell the order better than lines do, and between files only they.
  const bool timed = std::ranges::none_of(errors, [](auto& each) { return each.time.empty(); });
  const auto order = [&](const LoggedError& error) {
    return std::tuple(error.echo, timed ? std::string_view(error.time) : "",
                      std::string_view(error.source), error.line);
  };
  return *std::ranges::min_element(errors, {}, order);
}

void check_job_errors(const JobView& job, Rule rule) {
  const std::optional<LoggedError> first = first_error(job);
  if (!first) return;
  const LoggedError* fatal = fatal_line(job);
  const std::vector<std::string> blamed = hosts_to_blame(job, *first);
  rule.add(fatal ? Status::fail : Status::warn, {.name = join(blamed, ", "), .hosts = blamed},
           (fatal ? "a collective failed; " : "") + error_in_words(job, *first),
           step_after(*first, blamed));
}

}  // namespace gputopo::diagnose
