#pragma once

#include <string>
#include <vector>

#include "gputopo/job_log.hpp"

namespace gputopo {

/// A launcher leaves files with no line of NCCL beside a job's logs, such as each rank's standard
/// error. If the files read are those logs and at most one more, the `unknown` ones stop failing
/// as unreadable, and are named in one finding.
void excuse_output_of_jobs(std::vector<Finding>& findings, const std::vector<JobLog>& logs,
                           const std::vector<std::string>& unknown, int files_read);

/// As in Verdict.
bool lacks_transports(const std::vector<JobFacts>& jobs, const std::vector<Finding>& findings,
                      const std::vector<JobLog>& logs);

}  // namespace gputopo
