#include "gputopo/report.hpp"
#include "base/message.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iterator>

#include "base/collections.hpp"
#include "base/hostlist.hpp"
#include "base/text.hpp"
#include "gputopo/error.hpp"
#include "gputopo/ops/report.hpp"
#include "report/caption.hpp"
#include "report/change.hpp"
#include "report/heatmaps.hpp"
#include "report/hosts/host_report.hpp"
#include "report/outputs.hpp"
#include "report/report_json.hpp"
#include "report/stacked.hpp"
#include "report/style.hpp"
#include "report/sweeps.hpp"

namespace gputopo {
namespace {

constexpr int matrices_in_a_picture = 4;
constexpr int matrices_on_request = 12;
constexpr int cells_in_a_terminal = 1'000;
constexpr int rows_in_a_stack = 16;
constexpr int charts_in_a_picture = 4;
// A page of more cells than this is slow to open, so its lesser tests get one view.
constexpr int cells_in_a_light_page = 20'000;

class Report {
 public:
  Report(const std::vector<ReportInput>& inputs, std::vector<RatedMatrix> rated,
         const ReportOptions& options)
      : options_(options), wording_(inputs, options), rated_(std::move(rated)) {
    for (const RatedMatrix& rated : rated_) {
      if (rated.rows() > 0 && rated.columns() > 0) all_.push_back(&rated);
    }
    sweeps_ = sweep_charts(all_, wording_);
    warnings_ = report_warnings(rated_, wording_);
    append(warnings_, sweeps_.warnings);
    totals_.colours = options.style.colours;
    add_totals_panels(totals_, wording_);
    if (is_empty()) {
      const bool has_reason = !inputs.empty() && !inputs.front().measurement.notes.empty();
      throw InputError(
          "there is no result to draw" +
          (has_reason ? " (" + printable(inputs.front().measurement.notes.front()) + ")" : ""));
    }
    if (options.view == ReportView::change) keep_comparable();
  }

  Rendered render(ReportFormat format) {
    std::string content;
    switch (format) {
      case ReportFormat::text:
        content = figure_text(main_figure(terminal_room(), true), false);
        break;
      case ReportFormat::coloured_text:
        content = figure_text(main_figure(terminal_room(), true), true);
        break;
      case ReportFormat::svg: content = figure_svg(main_figure(matrices_in_a_picture)); break;
      case ReportFormat::png: content = figure_png(main_figure(matrices_in_a_picture)); break;
      case ReportFormat::pdf: content = figure_pdf(main_figure(matrices_in_a_picture)); break;
      case ReportFormat::json: break;
      case ReportFormat::csv: content = report_csv(rated_, wording_); break;
      case ReportFormat::html: content = html_page(title(all_), page_sections()); break;
    }
    return {std::move(content), warnings_, notes_};
  }

 private:
  bool is_empty() const { return all_.empty() && sweeps_.charts.empty() && totals_.panels.empty(); }

  // Each of the second run's matrices then stands for itself and its twin in the first.
  void keep_comparable() {
    if (wording_.inputs().size() != 2) {
      throw InputError(say("{} compares two runs; give two files, the earlier first",
                           Remedy{Option::view, "change"}));
    }
    const int before = count_of(all_);
    std::erase_if(all_, [&](const RatedMatrix* one) { return !earlier_run(*one, rated_); });
    if (is_empty()) {
      throw InputError(
          say("the two files have no test in common; drop {}", Remedy{Option::view, "change"}));
    }
    if (const int alone = before - 2 * count_of(all_); alone > 0) {
      warnings_.push_back(fmt::format("{} of {} matrices are in one file only", alone, before));
    }
    if (all_.empty())
      warnings_.emplace_back(
          "only matrices get a change in percent; sweeps and totals are drawn together");
  }

  std::string title(const Matrices& drawn) const {
    return options_.title.empty() ? default_title(drawn, wording_) : options_.title;
  }

  std::vector<std::string> caption(Matrices drawn) const {
    if (!options_.caption.empty()) return {options_.caption};
    if (options_.view == ReportView::change) drawn = with_earlier_runs(drawn);
    std::vector<std::string> lines = caption_lines(drawn, wording_);
    for (const std::string& note : sweeps_.notes) lines.push_back(printable(note));
    return lines;
  }

  Matrices with_earlier_runs(const Matrices& later) const {
    Matrices both;
    for (const RatedMatrix* after : later)
      both.insert(both.end(), {earlier_run(*after, rated_), after});
    return both;
  }

  Figure heatmaps(const Matrices& drawn, ReportView view, bool tooltips) const {
    Figure figure{.colours = options_.style.colours};
    if (view == ReportView::change) {
      add_absolute_panels(figure, with_earlier_runs(drawn), wording_, tooltips);
      for (const RatedMatrix* after : drawn) {
        add_change_panel(figure, *earlier_run(*after, rated_), *after, wording_, tooltips);
      }
      return figure;
    }
    Matrices absolute = drawn;
    if (view == ReportView::share) {
      std::erase_if(absolute, [](const RatedMatrix* one) { return has_shares(*one); });
    }
    add_absolute_panels(figure, absolute, wording_, tooltips);
    if (view != ReportView::absolute) add_share_panels(figure, drawn, wording_, tooltips);
    return figure;
  }

  void add_stacks(Figure& figure, const Matrices& stacked, bool tooltips) const {
    Matrices absolute = stacked, shares;
    if (options_.view != ReportView::absolute) {
      std::ranges::copy_if(stacked, std::back_inserter(shares),
                           [](auto* one) { return has_shares(*one); });
    }
    if (options_.view == ReportView::share) {
      std::erase_if(absolute, [&](const RatedMatrix* one) { return has(shares, one); });
    }
    std::size_t first = figure.panels.size();
    add_absolute_panels(figure, absolute, wording_, tooltips);
    stack_panels(figure, first, absolute, "Measured", wording_);
    first = figure.panels.size();
    add_share_panels(figure, shares, wording_, tooltips);
    stack_panels(figure, first, shares, "Share of peak", wording_);
  }

  // The copies to and from the host are then all the links there are.
  bool stacks_all() const {
    return options_.view != ReportView::change && count_of(all_) > matrices_in_a_picture &&
           are_of_one_gpu(all_);
  }

  Matrices host_copies_beside(const Matrices& drawn) const {
    if (options_.view == ReportView::change) return {};
    Matrices copies = all_;
    std::erase_if(copies, [&](const RatedMatrix* one) {
      const MeasuredMatrix& matrix = *one->matrix;
      return has(drawn, one) || !can_stack(matrix) || matrix.unit != Unit::gbps ||
             matrix.bidirectional || matrix.concurrent;
    });
    return rows_to_stack(copies, 0);
  }

  std::int64_t cell_count() const {
    std::int64_t cells = 0;
    for (const RatedMatrix* one : all_) cells += std::int64_t{one->rows()} * one->columns();
    return cells;
  }

  // A terminal scrolls, so it holds more small matrices than a picture does.
  int terminal_room() const {
    return cell_count() <= cells_in_a_terminal ? matrices_on_request : matrices_in_a_picture;
  }

  Figure main_figure(int room, bool with_host_copies = false) {
    const int usual = room / (options_.view == ReportView::change ? 2 : 1);
    Matrices drawn, stacked;
    if (stacks_all()) {
      stacked = rows_to_stack(all_, rows_in_a_stack);
    } else {
      drawn = main_matrices(all_, options_.only.empty() ? usual : matrices_on_request);
      if (with_host_copies) stacked = host_copies_beside(drawn);
    }
    Figure figure = heatmaps(drawn, options_.view, false);
    add_stacks(figure, stacked, false);
    drawn.insert(drawn.end(), stacked.begin(), stacked.end());
    if (auto note = left_out_note(all_, drawn); !note.empty()) notes_.push_back(note);
    if (count_of(totals_.panels) <= room) {
      add_totals_panels(figure, wording_);
    } else {
      notes_.emplace_back("the totals of so many files are not drawn; HTML and CSV hold all");
    }
    const int charts = std::min(count_of(sweeps_.charts), charts_in_a_picture);
    figure.panels.insert(figure.panels.end(), sweeps_.charts.begin(),
                         sweeps_.charts.begin() + charts);
    if (charts < count_of(sweeps_.charts)) {
      notes_.push_back(
          say("{} of {} charts are drawn; HTML and CSV hold all, and {} picks others, such as {}",
              charts, sweeps_.charts.size(), Option::only,
              in_quotes(sweeps_.charts[charts].lines[0].name)));
    }
    figure.title = title(drawn);
    figure.caption = join(caption(drawn), "\n");
    apply_style(figure, options_.style);
    return figure;
  }

  // A page's width is the reader's.
  PageSection results_section(Figure figure) const {
    if (!figure.panels.empty()) apply_style(figure, options_.style);
    figure.size.reset();
    return figure_section("Results", figure);
  }

  std::vector<PageSection> matrix_sections() const {
    if (stacks_all()) {
      Figure figure;
      add_stacks(figure, rows_to_stack(all_, count_of(all_)), true);
      return {results_section(std::move(figure))};
    }
    const bool heavy = cell_count() > cells_in_a_light_page;
    const Matrices main = main_matrices(all_, matrices_in_a_picture);
    Matrices rest = all_;
    std::erase_if(rest, [&](const RatedMatrix* one) { return has(main, one); });

    std::vector<PageSection> sections;
    sections.push_back(results_section(heatmaps(main, options_.view, true)));
    const bool one_view = heavy && options_.view == ReportView::automatic;
    for (const Matrices& test : group_by_test(rest)) {
      const Figure figure = heatmaps(test, one_view ? ReportView::absolute : options_.view, true);
      sections.push_back(figure_section(test_title(*test[0]->matrix), figure));
      sections.back().folded = heavy;
    }
    return sections;
  }

  std::vector<PageSection> page_sections() const {
    // What needs a reader's attention comes first.
    std::vector<PageSection> sections{
        findings_section(wording_), list_section("Warnings", worded(warnings_, options_.spelling))};
    for (PageSection& section : matrix_sections()) sections.push_back(std::move(section));
    sections.push_back(figure_section("Totals", totals_));
    sections.push_back({.heading = "Message size"});
    for (const LineChart& chart : sweeps_.charts) {
      sections.back().markup += figure_section("", {.panels = {chart}}).markup;
    }
    sections.push_back(list_section("Method", caption(all_)));
    std::vector<std::string> notes;
    const std::size_t first_machine = sections.size();
    for (const ReportInput& input : wording_.inputs()) {
      for (const std::string& note : input.measurement.notes) {
        notes.push_back(wording_.qualified(input, note));
      }
      if (!topology_of(input)) continue;
      PageSection machine = machine_section(*topology_of(input), options_.spelling);
      if (sections.size() == first_machine || sections.back().markup != machine.markup) {
        sections.push_back(std::move(machine));
      }
    }
    sections.push_back(list_section("Notes", notes));
    return sections;
  }

  const ReportOptions& options_;
  Wording wording_;
  std::vector<RatedMatrix> rated_;
  Matrices all_;
  SweepCharts sweeps_;
  Figure totals_;
  Messages warnings_;
  Messages notes_;
};

Message undrawn_runs_warning(const std::vector<ReportInput>& inputs) {
  std::vector<std::string> names;
  for (const ReportInput& input : inputs) {
    if (!input.measurement.runs.empty() && !ops::has_own_figures(input))
      names.push_back(short_input_name(input));
  }
  if (names.empty()) return "";
  return say("only {} draws the runs of {}", Remedy{Option::view, "hosts"},
             printable(some_names(names)));
}

}  // namespace

std::string_view name_of(ReportView view) {
  return std::array{"auto", "absolute", "share", "change", "hosts"}.at(static_cast<int>(view));
}

Rendered render_report(const std::vector<ReportInput>& inputs, ReportFormat format,
                       const ReportOptions& options) {
  check_style(options.style);
  const bool of_hosts = ops::draws_hosts(inputs, options.view);
  std::vector<ReportInput> kept = inputs;
  for (ReportInput& input : kept)
    input.measurement.runs = of_hosts ? host_runs(input.measurement) : std::vector<HostRun>{};
  // Judged before any is dropped, as `check` would. Moving a matrix leaves its cells in place.
  const diagnose::SlowCells slow = of_hosts ? diagnose::SlowCells{} : slow_cells_of(kept);
  kept = keep_only(std::move(kept), options.only);
  if (of_hosts) return render_hosts(inputs, kept, format, options);
  std::vector<RatedMatrix> rated = rate_matrices(kept, options.diagonal, &slow);
  if (format == ReportFormat::json) {
    return {to_json(kept, rated).dump(options.spelling), over_peak_warnings(rated)};
  }
  const Message unseen = undrawn_runs_warning(inputs);
  if (!unseen.empty() && std::ranges::none_of(kept, ops::has_own_figures)) throw InputError(unseen);
  Rendered rendered = Report(kept, std::move(rated), options).render(format);
  if (!unseen.empty()) rendered.warnings.push_back(unseen);
  return rendered;
}

}  // namespace gputopo
