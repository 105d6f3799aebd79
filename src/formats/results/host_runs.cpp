#include "formats/results/host_runs.hpp"

#include <algorithm>

#include "base/collections.hpp"
#include "base/median.hpp"
#include "base/text.hpp"
#include "formats/csv/csv.hpp"
#include "formats/results/file_names.hpp"

namespace gputopo {
namespace {

bool is_unnamed(const HostRun& run) {
  return run.ends.empty() || std::ranges::count(run.ends, "", &HostEnd::host) > 0;
}

void complete_ends(HostRun& run, const std::vector<HostEnd>& named) {
  if (is_unnamed(run)) {
    // A log is of one side, which the name does not tell. Both sides usually use the same rail.
    const std::string device = run.ends.empty() ? "" : run.ends.front().device;
    run.ends = {{named[0].host, device}, {named[1].host, device}};
  }
  for (HostEnd& end : run.ends) {
    const auto same = std::ranges::find(named, end.host, &HostEnd::host);
    if (same != named.end() && !same->device.empty()) end.device = same->device;
  }
}

}  // namespace

HostRun run_of_sweep(const Series& sweep, std::string test, std::vector<HostEnd> ends) {
  constexpr std::size_t sizes_judged = 3;
  HostRun run{.test = std::move(test), .ends = std::move(ends), .unit = sweep.unit};
  std::vector<double> largest;
  for (std::size_t at = sweep.bytes.size(); at-- > 0 && largest.size() < sizes_judged;) {
    if (!sweep.values[at]) continue;
    if (largest.empty()) run.bytes = sweep.bytes[at];
    largest.push_back(*sweep.values[at]);
  }
  if (sweep.wrong_bytes || largest.empty()) {
    run.outcome = sweep.wrong_bytes ? Outcome::wrong_bytes : Outcome::failed;
  } else {
    run.value = median_of(std::move(largest));
  }
  return run;
}

void take_hosts_from_name(Measurement& result, std::string_view path) {
  const auto has_failed = [](const HostRun& run) { return run.outcome != Outcome::measured; };
  if (result.has_trouble(TroubleKind::run_failed) && result.matrices.empty() &&
      std::ranges::none_of(result.runs, has_failed)) {
    result.runs.push_back({.test = result.tool,
                           .ends = result.runs.empty() ? unnamed_pair() : result.runs.back().ends,
                           .outcome = Outcome::failed});
  }
  if (result.runs.empty()) return;
  const std::vector<HostEnd> named = ends_in_file_name(path);
  if (named.empty()) return static_cast<void>(std::erase_if(result.runs, is_unnamed));
  for (HostRun& run : result.runs) complete_ends(run, named);
}

std::optional<Measurement> result_of_unreadable(const std::string& path) {
  Measurement result{.name = path, .tool = "a pair test"};
  result.add_trouble(TroubleKind::run_failed, "its log holds no result");
  take_hosts_from_name(result, path);
  return result.runs.empty() ? std::nullopt : std::optional(std::move(result));
}

bool are_host_names(const std::vector<std::string_view>& labels) {
  std::ptrdiff_t names = 0, long_numbers = 0;
  bool padded = false, has_zero = false;
  for (const std::string_view label : labels) {
    const auto number = label_number(label);
    const std::string_view digits = label.substr(find_any(label, decimal_digits));
    if (!number) {
      const bool is_word = !label.empty() && !has_any_of(label, white_space);
      const bool is_host_memory = lower(label).starts_with("numa") ||
                                  (lower(label).starts_with("cpu") && digits.size() < 2);
      names += is_word && !is_host_memory && !parse_double(label) ? 1 : 0;
    } else if (label.starts_with('g')) {
      // GPUs are counted from 0, and a node has too few to pad their numbers to three digits.
      long_numbers += digits.size() > 2 ? 1 : 0;
      padded = padded || (digits.size() > 1 && digits.starts_with('0'));
    }
    has_zero = has_zero || number == 0;
  }
  return !labels.empty() && (2 * names > std::ssize(labels) ||
                             names + long_numbers == std::ssize(labels) || (padded && !has_zero));
}

}  // namespace gputopo
