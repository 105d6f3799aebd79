#include "formats/results/nccl_run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "base/collections.hpp"
#include "base/median.hpp"
#include "base/sizes.hpp"
#include "base/text.hpp"
#include "formats/results/host_runs.hpp"

namespace gputopo {
namespace {

constexpr std::string_view unknown_collective = "unknown";

// Bus bandwidth over algorithm bandwidth, where it depends on the ranks.
std::optional<double> bus_factor(std::string_view collective, int ranks) {
  const double share = (ranks - 1.0) / ranks;
  if (collective == "all-reduce") return 2 * share;
  const bool shared =
      collective == "all-gather" || collective == "reduce-scatter" || collective == "all-to-all";
  return shared ? std::optional(share) : std::nullopt;
}

// Both figures are rounded to two decimals.
bool fits_factor(const SizeRow& row, double factor) {
  return std::abs(row.algbw * factor - row.busbw) <= 0.00501 * (1 + factor);
}

// Nothing unless the figures allow exactly one count.
std::optional<int> ranks_from_figures(const SizeRow& fastest, std::string_view collective) {
  if (!bus_factor(collective, 2)) return std::nullopt;
  std::optional<int> found;
  for (int ranks = 2; ranks <= 4096; ++ranks) {
    const bool fits = fits_factor(fastest, *bus_factor(collective, ranks));
    if (!fits && found) break;  // the factor only grows
    if (!fits) continue;
    if (found || ranks == 4096) return std::nullopt;
    found = ranks;
  }
  return found;
}

// All-gather and all-to-all print alike, and so do sendrecv and an all-reduce of two ranks. The
// latter is taken for an all-reduce where the header lists two ranks.
std::string collective_from_figures(const SizeRow& row, int listed_ranks) {
  const bool reduces = !row.reduction.empty() && row.reduction != "none";
  const bool rooted = row.root.value_or(-1) >= 0;
  const bool level = fits_factor(row, 1);
  if (rooted && level) return reduces ? "reduce" : "broadcast";
  if (rooted || !reduces) return std::string(unknown_collective);
  if (level) return listed_ranks == 2 ? "all-reduce" : std::string(unknown_collective);
  return row.busbw > row.algbw ? "all-reduce" : "reduce-scatter";
}

// What an unnamed run may be. No model covers gather and scatter, which have a root.
std::vector<std::string> candidates_from_figures(const SizeRow& row) {
  if (row.root.value_or(-1) >= 0) return {};
  if (!row.reduction.empty() && row.reduction != "none") return {"all-reduce", "sendrecv"};
  if (fits_factor(row, 1)) return {"all-gather", "all-to-all", "sendrecv"};
  return {"all-gather", "all-to-all"};
}

void name_collective(Series& series, const NcclRun& run, const SizeRow& fastest, Reading& result) {
  series.collective = run.collective;
  if (!run.collective.empty()) return;
  series.collective = collective_from_figures(fastest, count_of(run.hosts));
  if (series.collective != unknown_collective) {
    return result.note("the collective is inferred from the columns and the bus bandwidth");
  }
  series.candidates = candidates_from_figures(fastest);
  result.note("the output does not name its collective; keep the command line above it");
}

void count_ranks(Series& series, const NcclRun& run, int nodes, const SizeRow& fastest,
                 Reading& result) {
  // Unless the two rates are level, the candidates share one factor.
  const bool shared = !series.candidates.empty() && !fits_factor(fastest, 1);
  const std::string& like = shared ? series.candidates.front() : series.collective;
  const auto shown = ranks_from_figures(fastest, like);
  const int highest = run.hosts.empty() ? 0 : run.hosts.rbegin()->first + 1;
  const auto factor = bus_factor(like, std::max(highest, 1));
  const bool fits = highest > 0 && (!factor || fits_factor(fastest, *factor));
  series.ranks = fits ? highest : shown;
  series.ranks_unconfirmed = fits && shown != highest;
  if (fits && highest == count_of(run.hosts)) {
    series.nodes = nodes;
    return;
  }
  result.note(series.ranks ? "the output does not list every rank: their number is inferred, and "
                             "the number of nodes is unknown"
                           : "the output does not list every rank, so their number is unknown");
}

// Small sizes print 0.00, for which the time gives the figure.
std::optional<double> bus_bandwidth(const SizeRow& row, const SizeRow& fastest) {
  if (row.busbw != 0) return row.busbw;
  if (row.microseconds <= 0 || fastest.algbw <= 0 || fastest.busbw <= 0) return std::nullopt;
  return static_cast<double>(row.bytes) / row.microseconds / 1000 * fastest.busbw / fastest.algbw;
}

void add_sweep(std::span<const SizeRow> rows, const NcclRun& run, int nodes, Reading& result) {
  const SizeRow& fastest = *std::ranges::max_element(rows, {}, &SizeRow::algbw);
  result.count_table();
  Series series;
  name_collective(series, run, fastest, result);
  count_ranks(series, run, nodes, fastest, result);
  series.name = series.collective == unknown_collective ? "collective" : series.collective;
  if (series.ranks) series.name += ", " + counted(*series.ranks, "rank");
  if (fastest.type != "float") series.name += ", " + fastest.type;
  if (!has(std::initializer_list<std::string>{"", "sum", "none"}, fastest.reduction)) {
    series.name += ", " + fastest.reduction;
  }
  series.wrong_bytes = run.found_wrong_data || std::ranges::any_of(rows, &SizeRow::wrong);
  if (series.wrong_bytes) result.note(series.name + ": the test found wrong data");
  std::map<std::int64_t, std::vector<double>> by_size;
  for (const SizeRow& row : rows) {
    auto& values = by_size[row.bytes];
    if (const auto value = bus_bandwidth(row, fastest)) values.push_back(*value);
  }
  for (const auto& [bytes, values] : by_size) {
    series.bytes.push_back(bytes);
    series.values.push_back(values.empty() ? std::nullopt : std::optional(median_of(values)));
  }
  result.series.push_back(std::move(series));
}

// A host with several ranks has no one device.
std::vector<HostEnd> ends_of_ranks(const NcclRun& run) {
  std::vector<HostEnd> ends;
  std::map<std::string_view, std::size_t> places;
  for (const auto& [rank, end] : run.hosts) {
    const auto [place, is_new] = places.emplace(end.host, ends.size());
    if (is_new) ends.push_back(end);
    if (!is_new) ends[place->second].device.clear();
  }
  return ends;
}

void add_run(const Series& sweep, const std::vector<HostEnd>& ends, Reading& result) {
  const auto model = result.software.find("GPU");
  const std::string test =
      sweep.name + (model == result.software.end() ? "" : ", " + model->second);
  result.runs.push_back(run_of_sweep(sweep, test, ends));
}

// A row rounds its size down to whole elements for each rank, so any row above this is the last.
std::uint64_t size_before_last(const SizePlan& plan) {
  if (plan.least == 0 && plan.multiplies) return 0;
  if (plan.least > plan.most || plan.step < (plan.multiplies ? 2 : 1)) return 0;
  if (!plan.multiplies) {
    const std::uint64_t steps = (plan.most - plan.least) / plan.step;
    return steps == 0 ? 0 : plan.least + (steps - 1) * plan.step;
  }
  std::uint64_t before = 0;
  for (std::uint64_t size = plan.least; size <= plan.most / plan.step; size *= plan.step) {
    before = size;
  }
  return before;
}

}  // namespace

std::string collective_of_program(std::string_view word) {
  const auto end = word.rfind("_perf");
  if (end == std::string::npos) return {};
  const auto start = word.rfind('/', end) + 1;
  std::string name(word.substr(start, end - start));
  std::ranges::replace(name, '_', '-');
  if (name == "alltoall") return "all-to-all";
  for (const std::string_view known :
       {"all-reduce", "all-gather", "reduce-scatter", "broadcast", "reduce", "gather", "scatter",
        "sendrecv", "hypercube", "alltoallv"}) {
    if (name == known) return name;
  }
  return {};
}

void keep_gpu_model(const std::string& model, Reading& result) {
  const auto [kept, is_first] = result.software.emplace("GPU", model);
  if (!is_first && kept->second != model) kept->second = "several models";
}

void add_sweeps(const NcclRun& run, Reading& result) {
  const std::vector<HostEnd> hosts = ends_of_ranks(run);
  for (std::span<const SizeRow> rest = run.rows; !rest.empty();) {
    const auto last = std::ranges::adjacent_find(rest, [](auto& row, auto& next) {
      return next.bytes < row.bytes || next.type != row.type || next.reduction != row.reduction;
    });
    const std::size_t length = last == rest.end() ? rest.size() : last - rest.begin() + 1;
    add_sweep(rest.first(length), run, count_of(hosts), result);
    if (result.series.back().nodes && !shortfall_of(run)) {
      result.host_names.spend(count_of(hosts));
      add_run(result.series.back(), hosts, result);
    }
    rest = rest.subspan(length);
  }
}

std::optional<std::string> shortfall_of(const NcclRun& run) {
  if (run.ended || !run.plan) return std::nullopt;
  const std::string name = run.collective.empty() ? "the sweep" : run.collective;
  if (run.rows.empty()) return name + " has a header, but no row and no summary";
  const std::int64_t reached = run.rows.back().bytes;
  if (static_cast<std::uint64_t>(reached) > size_before_last(*run.plan)) return std::nullopt;
  return fmt::format("{} stops at {} of {}, with no summary", name, format_size(reached),
                     format_size(run.plan->most));
}

HostRun unfinished_run(const NcclRun& run) {
  return {.test = run.collective.empty() ? "nccl-tests" : run.collective,
          .ends = ends_of_ranks(run),
          .outcome = Outcome::failed};
}

}  // namespace gputopo
