#include <fmt/format.h>

#include <map>
#include <set>

#include "base/collections.hpp"
#include "base/hostlist.hpp"
#include "base/median.hpp"
#include "base/text.hpp"
#include "report/caption.hpp"
#include "report/choice.hpp"
#include "report/hosts/host_report.hpp"
#include "report/hosts/host_runs.hpp"
#include "report/style.hpp"

namespace gputopo {
namespace {

constexpr std::size_t most_spreads = 3;

void add_to_spread(Spread& spread, const JudgedRun& run, double value) {
  spread.values.push_back(value);
  if (run.standing == RunStanding::slow) spread.slow.push_back(value);
}

Spread spread_of_test(const Runs& runs, const Wording& wording) {
  const Unit unit = runs[0]->unit;
  Spread spread{run_title(*runs[0]), wording.unit_name(unit)};
  if (spread.title.empty()) spread.title = "All runs";
  std::map<int, std::vector<double>> usual_by_reach;
  for (const JudgedRun* run : runs) {
    add_to_spread(spread, *run, wording.in_unit(run->value.value_or(0), unit));
    if (run->usual) usual_by_reach[run->reach].push_back(wording.in_unit(*run->usual, unit));
  }
  for (const auto& [reach, usual] : usual_by_reach) spread.usual.push_back(median_of(usual));
  return spread;
}

// Many tests share one spread, so that none is left out.
std::vector<Spread> spreads_of(const HostVerdict& verdict, const Wording& wording) {
  const std::vector<Runs> tests = tests_of(verdict);
  std::vector<Spread> spreads;
  if (tests.size() <= most_spreads) {
    for (const Runs& runs : tests) spreads.push_back(spread_of_test(runs, wording));
  } else {
    Spread all{.title = fmt::format("All {} tests", tests.size()),
               .unit = "% of usual speed",
               .usual = {100}};
    for (const JudgedRun& run : verdict.runs) {
      if (const auto share = of_usual(run)) add_to_spread(all, run, 100 * *share);
    }
    if (!all.values.empty()) spreads.push_back(std::move(all));
  }
  for (Spread& spread : spreads) std::ranges::sort(spread.values);
  return spreads;
}

// The same ends are listed once, with their worst run.
TextList list_of_runs(std::string heading, RunStanding standing, int most,
                      const HostVerdict& verdict, const Wording& wording) {
  const std::string_view ending = shared_ending(verdict);
  TextList list{std::move(heading)};
  std::set<std::vector<HostEnd>> seen;
  for (const JudgedRun* run : runs_that_are(standing, verdict)) {
    if (seen.insert(run->ends).second && count_of(list.lines) < most)
      list.lines.push_back(ends_words(*run, ending) + ": " + result_words(*run, wording));
  }
  if (seen.size() > list.lines.size()) {
    list.lines.push_back(
        fmt::format("and {} more; HTML and CSV hold all", seen.size() - list.lines.size()));
  }
  return list;
}

TextList list_of_parts(std::string heading, const std::vector<ClusterPart>& parts) {
  std::vector<std::string> names;
  for (const ClusterPart& part : parts) names.push_back(part.name);
  if (names.empty()) return {};
  return {std::move(heading), {some_names(names)}};
}

std::vector<TextList> lists_of(const HostVerdict& verdict, const Wording& wording, int most) {
  std::vector<TextList> lists{
      list_of_runs("Slow", RunStanding::slow, most, verdict, wording),
      list_of_runs("Did not finish", RunStanding::unfinished, most / 2, verdict, wording),
      list_of_parts("In doubt", verdict.in_doubt)};
  std::erase_if(lists, [](const TextList& list) { return list.lines.empty(); });
  return lists;
}

std::string hosts_title(const HostVerdict& verdict, const HostMap& map) {
  std::set<std::string_view> hosts;
  std::set<Unit> units;
  for (const JudgedRun& run : verdict.runs) {
    units.insert(run.unit);
    for (const HostEnd& end : run.ends) hosts.insert(end.host);
  }
  return fmt::format("{} {} {}", quantities_words({units.begin(), units.end()}),
                     map.of_pairs ? "between" : "of", counted(count_of(hosts), "host"));
}

std::string tally_sentence(const HostVerdict& verdict) {
  std::vector<std::string> counts;
  using enum RunStanding;
  for (const RunStanding standing : {healthy, slow, unfinished, unjudged}) {
    if (const auto count = std::ranges::count(verdict.runs, standing, &JudgedRun::standing))
      counts.push_back(fmt::format("{} {}", count, name_of(standing)));
  }
  return fmt::format("{}: {}.", counted(count_of(verdict.runs), "run"), join(counts, ", "));
}

std::string hosts_caption(const HostVerdict& verdict, const HostMap& map) {
  std::string text = tally_sentence(verdict) + " A cell shows its worst run.";
  if (map.hosts_per_cell > 1) {
    text += fmt::format(" A {} holds up to {} hosts.", map.of_pairs ? "row or column" : "cell",
                        map.hosts_per_cell);
  }
  if (!map.named_cells && (!map.of_pairs || map.hosts_per_cell > 1))
    text += " A row is named by its first host.";
  if (std::ranges::any_of(verdict.runs, &HostRun::one_way))
    text += "  Data goes from row to column.";
  const auto is_no_pair = [](const JudgedRun& run) { return run.ends.size() != 2; };
  if (map.of_pairs && std::ranges::any_of(verdict.runs, is_no_pair))
    text += " Runs of one host or of a group are on the diagonal.";
  return text;
}

}  // namespace

Figure host_figure(const HostVerdict& verdict, const Wording& wording, const HostRoom& room) {
  HostPanel panel{host_map(verdict, wording, room), spreads_of(verdict, wording),
                  lists_of(verdict, wording, room.listed_runs)};
  const ReportOptions& options = wording.options();
  Figure figure{options.title.empty() ? hosts_title(verdict, panel.map) : options.title,
                options.caption.empty() ? hosts_caption(verdict, panel.map) : options.caption};
  figure.panels.emplace_back(std::move(panel));
  FigureStyle style = options.style;
  style.bare = style.bare && !room.tooltips;  // a page keeps its heading
  apply_style(figure, style);
  return figure;
}

}  // namespace gputopo
