#include "report/hosts/host_runs.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <tuple>

#include "base/hostlist.hpp"
#include "base/text.hpp"
#include "report/choice.hpp"

namespace gputopo {
namespace {

auto test_key(const HostRun& run) { return std::tie(run.unit, run.test, run.bytes); }

auto concern_key(const JudgedRun& run) {
  const auto share = of_usual(run);
  const double speed = (run.unit == Unit::gbps ? 1 : -1) * run.value.value_or(0);
  return std::tuple(run.standing != RunStanding::slow, !share, share.value_or(0),
                    -run.bytes.value_or(0), speed);
}

}  // namespace

std::optional<double> of_usual(const JudgedRun& run) {
  if (!run.value || !run.usual) return std::nullopt;
  const double share = run.unit == Unit::gbps ? *run.value / *run.usual : *run.usual / *run.value;
  return std::isfinite(100 * share) ? std::optional(share) : std::nullopt;
}

bool is_worse(const JudgedRun& a, const JudgedRun& b) { return concern_key(a) < concern_key(b); }

Runs runs_that_are(RunStanding standing, const HostVerdict& verdict) {
  Runs runs;
  for (const JudgedRun& run : verdict.runs) {
    if (run.standing == standing) runs.push_back(&run);
  }
  std::ranges::stable_sort(runs, [](auto* a, auto* b) { return is_worse(*a, *b); });
  return runs;
}

std::vector<Runs> tests_of(const HostVerdict& verdict) {
  std::map<decltype(test_key(verdict.runs.front())), Runs> by_test;
  for (const JudgedRun& run : verdict.runs) {
    if (run.value && run.standing != RunStanding::unfinished)
      by_test[test_key(run)].push_back(&run);
  }
  std::vector<Runs> judged, others;
  for (auto& [test, runs] : by_test) {
    const bool any = std::ranges::any_of(runs, [](auto* run) { return run->usual.has_value(); });
    (any ? judged : others).push_back(std::move(runs));
  }
  return judged.empty() ? others : judged;
}

bool are_of_one_test(const HostRun& a, const HostRun& b) { return test_key(a) == test_key(b); }

std::string_view shared_ending(const HostVerdict& verdict) {
  const auto ending_of = [](std::string_view host) { return host.substr(find_any(host, ".")); };
  const std::string_view ending = ending_of(verdict.runs.at(0).ends.at(0).host);
  for (const JudgedRun& run : verdict.runs) {
    for (const HostEnd& end : run.ends) {
      if (ending_of(end.host) != ending) return "";
    }
  }
  return is_made_of(ending, ".0123456789") ? "" : ending;
}

std::string without_ending(std::string_view host, std::string_view ending) {
  return std::string(host.substr(0, host.size() - ending.size()));
}

std::string ends_words(const HostRun& run, std::string_view ending) {
  std::vector<std::string> names;
  for (const auto& [host, device] : run.ends)
    names.push_back(without_ending(host, ending) + (device.empty() ? "" : " (" + device + ")"));
  return names.size() == 2 ? join(names, run.one_way ? " to " : " and ") : some_names(names);
}

std::string result_words(const JudgedRun& run, const Wording& wording) {
  if (!run.value) return std::string(name_of(run.outcome));
  std::string text =
      cell_figure(wording.in_unit(*run.value, run.unit)) + " " + wording.unit_name(run.unit);
  if (const auto share = of_usual(run)) text += fmt::format(", {:.0f}% of usual", 100 * *share);
  return text;
}

std::vector<std::string> run_story(const JudgedRun& run, const HostVerdict& verdict,
                                   const Wording& wording) {
  std::vector<std::string> lines{ends_words(run) + ": " + result_words(run, wording) +
                                 (run.standing == RunStanding::slow ? ", slow" : "")};
  if (const std::string test = run_title(run); !test.empty()) lines.push_back("Test: " + test);
  lines.push_back("File: " + run.source);
  if (run.blamed) lines.push_back("Blamed: " + verdict.blamed.at(*run.blamed).name);
  for (std::string& line : lines) line = printable(line);
  return lines;
}

}  // namespace gputopo
