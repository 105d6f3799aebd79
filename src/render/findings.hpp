#pragma once

#include <string>
#include <vector>

#include "base/json.hpp"
#include "gputopo/check.hpp"

namespace gputopo {

/// One line, such as `FAIL: 1 failed, 2 unchecked, 9 passed`.
std::string verdict_line(const std::vector<Finding>& findings);

/// The verdict, the findings with failures first, and a fleet's groups. What many nodes share is
/// said once. Unless `all` is set, passes are only counted, all that is unchecked takes one line,
/// and long lists are cut short.
std::string format_findings(const std::vector<Finding>& findings,
                            const std::vector<NodeGroup>& groups = {}, bool all = false,
                            Spelling spelling = as_argument);

/// The whole object: `schema`, `status` and `findings`.
Json to_json(const std::vector<Finding>& findings);
Json to_json(const std::vector<NodeGroup>& groups);

/// In Prometheus's text format.
std::string prometheus_text(const std::vector<Finding>& findings);
/// The same for a check with no findings yet, or one that broke off.
std::string prometheus_status(bool finished, std::optional<bool> failed);

}  // namespace gputopo
