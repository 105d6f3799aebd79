#include <fmt/format.h>

#include <map>

#include "base/collections.hpp"
#include "base/text.hpp"
#include "report/choice.hpp"
#include "report/hosts/host_places.hpp"
#include "report/hosts/host_report.hpp"
#include "report/hosts/host_runs.hpp"

namespace gputopo {
namespace {

// A run that broke off is kept apart from the worst that ended, so that neither hides the other.
struct CellRuns {
  const JudgedRun* worst = nullptr;
  const JudgedRun* unfinished = nullptr;
  std::string_view host;
  int count = 0;

  void add(const JudgedRun& run, const HostEnd& end) {
    host = end.host;
    ++count;
    if (run.standing == RunStanding::unfinished) {
      unfinished = &run;
    } else if (!worst || is_worse(run, *worst)) {
      worst = &run;
    }
  }
};

std::map<std::pair<int, int>, CellRuns> runs_by_cell(const HostVerdict& verdict,
                                                     const HostPlaces& places) {
  std::map<std::pair<int, int>, CellRuns> cells;
  for (const JudgedRun& run : verdict.runs) {
    std::map<std::pair<int, int>, const HostEnd*> reached;
    for (std::size_t end = 0; end < run.ends.size(); ++end) {
      const auto [row, own_column] = places.of_host.at(run.ends[end].host);
      if (run.ends.size() != 2) {
        reached[{row, own_column}] = &run.ends[end];
      } else if (end == 0 || !run.one_way) {
        reached[{row, places.of_host.at(run.ends[1 - end].host).column}] = &run.ends[end];
      }
    }
    for (const auto& [place, end] : reached) cells[place].add(run, *end);
  }
  return cells;
}

// Figures of different tests do not compare, so several tests give percentages.
std::string figure_in_cell(const JudgedRun& run, const std::vector<Runs>& tests,
                           const Wording& wording) {
  if (run.value && tests.size() == 1 && are_of_one_test(run, *tests[0][0]))
    return cell_figure(wording.in_unit(*run.value, run.unit));
  const auto share = of_usual(run);
  return share ? fmt::format("{:.0f}%", 100 * *share) : "?";
}

HostCell cell_of(const CellRuns& runs, const std::vector<Runs>& tests, const Wording& wording) {
  HostCell cell{.slow = runs.worst && runs.worst->standing == RunStanding::slow};
  if (runs.unfinished) cell.shown.mark = CellMark::failed;
  if (runs.unfinished && !cell.slow) {
    const Outcome outcome = runs.unfinished->outcome;
    cell.shown.text = outcome == Outcome::wrong_bytes ? "wrong" : name_of(outcome);
    return cell;
  }
  if (const auto share = of_usual(*runs.worst)) cell.shown.value = 100 * *share;
  cell.shown.text = figure_in_cell(*runs.worst, tests, wording);
  return cell;
}

std::string cell_tooltip(const CellRuns& runs, const HostVerdict& verdict, const Wording& wording) {
  std::vector<std::string> lines;
  for (const JudgedRun* run : {runs.unfinished, runs.worst}) {
    if (run) append(lines, run_story(*run, verdict, wording));
  }
  if (runs.count > 1) lines.push_back(fmt::format("The worst of {} runs", runs.count));
  return join(lines, "\n");
}

std::vector<RowGroup> blamed_rows(const HostVerdict& verdict, const HostPlaces& places) {
  std::vector<RowGroup> groups;
  for (const ClusterPart& part : verdict.blamed) {
    std::vector<int> rows;
    for (const HostEnd& end : part.ends) {
      const auto place = places.of_host.find(end.host);
      if (place != places.of_host.end()) rows.push_back(place->second.row);
    }
    if (!rows.empty()) groups.push_back({part.name, sorted_unique(std::move(rows))});
  }
  std::ranges::stable_sort(groups, {}, [](const RowGroup& group) { return group.rows.front(); });
  return groups;
}

std::string map_title(const std::vector<Runs>& tests, const Wording& wording) {
  if (tests.empty()) return "No run has a figure";
  if (tests.size() > 1) return fmt::format("Worst of {} tests (% of usual speed)", tests.size());
  const JudgedRun& run = *tests[0][0];
  const std::string test = run_title(run);
  return test.empty() ? wording.quantity(run.unit)
                      : fmt::format("{} ({})", test, wording.unit_name(run.unit));
}

}  // namespace

HostMap host_map(const HostVerdict& verdict, const Wording& wording, const HostRoom& room) {
  const HostPlaces places = place_hosts(verdict.runs, wording.options().network, room);
  const std::vector<Runs> tests = tests_of(verdict);
  HostMap map = places.frame;
  const std::string_view ending = shared_ending(verdict);
  for (std::string& host : map.rows) host = without_ending(host, ending);
  map.title = map_title(tests, wording);
  map.blamed = blamed_rows(verdict, places);
  for (const auto& [place, runs] : runs_by_cell(verdict, places)) {
    HostCell& cell = map.cells.emplace_back(cell_of(runs, tests, wording));
    std::tie(cell.row, cell.column) = place;
    if (map.named_cells)
      cell.shown.text.insert(0, printable(without_ending(runs.host, ending)) + "\n");
    if (room.tooltips) cell.shown.tooltip = cell_tooltip(runs, verdict, wording);
  }
  return map;
}

}  // namespace gputopo
