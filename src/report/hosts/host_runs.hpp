#pragma once

#include <string>
#include <vector>

#include "gputopo/host_check.hpp"
#include "report/wording.hpp"

/// What the view of hosts says of single runs.
namespace gputopo {

using Runs = std::vector<const JudgedRun*>;

/// Its speed as a fraction of the usual one, so that less is worse for latency too.
std::optional<double> of_usual(const JudgedRun& run);

/// The slowest first, then healthy runs from the least, then the others from the largest messages.
bool is_worse(const JudgedRun& a, const JudgedRun& b);

/// The runs of this standing, the worst first.
Runs runs_that_are(RunStanding standing, const HostVerdict& verdict);

/// The runs with a figure, by test and size. Tests with no judged run count only if all are so.
std::vector<Runs> tests_of(const HostVerdict& verdict);
bool are_of_one_test(const HostRun& a, const HostRun& b);

/// The DNS domain that ends every host's name, with its dot, or nothing. A picture leaves it out.
std::string_view shared_ending(const HostVerdict& verdict);
std::string without_ending(std::string_view host, std::string_view ending);

/// `n1 (mlx5_0) to n2 (mlx5_0)`, `n1 and n2`
std::string ends_words(const HostRun& run, std::string_view ending = "");
/// `6.5 GB/s, 48% of usual`, or how it ended.
std::string result_words(const JudgedRun& run, const Wording& wording);
/// Its ends and result, its test, its file and what is blamed, a line each.
std::vector<std::string> run_story(const JudgedRun& run, const HostVerdict& verdict,
                                   const Wording& wording);

}  // namespace gputopo
