#include "ops/job_logs.hpp"

#include <algorithm>
#include <set>

#include "base/collections.hpp"
#include "base/hostlist.hpp"
#include "base/message.hpp"
#include "base/text.hpp"
#include "diagnose/findings.hpp"

namespace gputopo {

void excuse_output_of_jobs(std::vector<Finding>& findings, const std::vector<JobLog>& logs,
                           const std::vector<std::string>& unknown, int files_read) {
  const auto plain_logs = std::ranges::count(logs, false, &JobLog::beside_result);
  if (unknown.empty() || plain_logs == 0 || files_read > plain_logs + 1) return;
  const std::set<std::string> excused(unknown.begin(), unknown.end());
  std::erase_if(findings, [&](const Finding& finding) {
    return finding.rule == "unreadable" && excused.contains(finding.source);
  });
  diagnose::Findings unread(unknown.front());
  unread.rule("unreadable")
      .else_unchecked(say("no line of NCCL, topology or result in {}: {}",
                          counted(count_of(unknown), "file"), printable(some_names(unknown))));
  append(findings, unread.all());
}

bool lacks_transports(const std::vector<JobFacts>& jobs, const std::vector<Finding>& findings,
                      const std::vector<JobLog>& logs) {
  const auto is_judged = [](const Finding& each) {
    return each.rule == "nccl-transport" && (each.status == Status::pass || each.waived);
  };
  return !jobs.empty() && std::ranges::none_of(logs, &JobLog::beside_result) &&
         std::ranges::none_of(findings, is_judged) && !any_fails(findings);
}

}  // namespace gputopo
