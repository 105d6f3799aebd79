#pragma once

#include <string>

#include "base/json.hpp"
#include "gputopo/inspection.hpp"

namespace gputopo {

/// As format_findings, and then what carried each job's traffic.
std::string format_verdict(const Verdict& verdict, bool all = false,
                           Spelling spelling = as_argument);

/// The object of its findings, with `groups` and `jobs`.
Json to_json(const Verdict& verdict);

}  // namespace gputopo
