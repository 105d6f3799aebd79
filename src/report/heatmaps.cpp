#include "report/heatmaps.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/collections.hpp"
#include "base/hostlist.hpp"
#include "report/cell_story.hpp"
#include "report/change.hpp"
#include "report/style.hpp"

namespace gputopo {
namespace {

std::size_t scale_for(Figure& figure, ColourScale scale) {
  const auto found = std::ranges::find(figure.scales, scale.label, &ColourScale::label);
  if (found != figure.scales.end()) return found - figure.scales.begin();
  figure.scales.push_back(std::move(scale));
  return figure.scales.size() - 1;
}

ColourScale value_scale(std::string label, Unit unit, const Wording& wording) {
  const auto range = wording.value_range(unit);
  return {ScaleKind::value, std::move(label), is_logarithmic(wording.options().style, range, true),
          range};
}

// The user's range is in percent only where that view alone was asked for.
ColourScale percent_scale(std::string label, ReportView view, const Wording& wording) {
  const ReportOptions& options = wording.options();
  return {view == ReportView::share ? ScaleKind::share : ScaleKind::change, std::move(label), false,
          options.view == view ? options.style.range : std::nullopt};
}

// The marks and the tooltip are the same in every view. `fill` sets the value and its text.
template <typename Fill>
Heatmap heatmap_of(const RatedMatrix& rated, const Wording& wording, bool tooltips, Fill fill) {
  const MeasuredMatrix& matrix = *rated.matrix;
  const ReportInput& input = *rated.input;
  const auto axis_name = [&](const std::string& side, EndKind kind, const std::vector<End>& ends) {
    const bool whole_host = ends.size() == 1 && ends.front().index < 0;
    return whole_host ? side : side + " " + wording.noun(input, kind);
  };
  Heatmap heatmap{.title = wording.qualified(input, matrix_title(matrix)),
                  .row_axis = axis_name("Source", matrix.row_kind, matrix.rows),
                  .column_axis = axis_name("Destination", matrix.column_kind, matrix.columns)};
  for (const End& end : matrix.rows) {
    heatmap.rows.push_back(wording.tick(input, matrix.row_kind, end));
  }
  for (const End& end : matrix.columns) {
    heatmap.columns.push_back(wording.tick(input, matrix.column_kind, end));
  }
  heatmap.cells.assign(matrix.rows.size(), std::vector<HeatCell>(matrix.columns.size()));
  for (int row = 0; row < rated.rows(); ++row) {
    for (int column = 0; column < rated.columns(); ++column) {
      const Cell& cell = rated.cell(row, column);
      HeatCell& drawn = heatmap.cells[row][column];
      if (tooltips) drawn.tooltip = cell_story(rated, row, column, wording);
      if (is_failure(cell.outcome)) {
        drawn.mark = CellMark::failed;
        drawn.text = cell.outcome == Outcome::wrong_bytes ? "wrong" : name_of(cell.outcome);
      } else if (cell.value) {
        if (lacked_peer_access(rated, row, column)) drawn.mark = CellMark::flagged;
        drawn.blamed = rated.blamed(row, column);
        fill(drawn, row, column, *cell.value);
      }
    }
  }
  return heatmap;
}

std::string percent_text(double percent) {
  return percent > 0 && percent < 0.5 ? "<1%" : fmt::format("{:.0f}%", percent);
}

Heatmap totals_heatmap(const ReportInput& input, const Wording& wording) {
  std::vector<int> gpus;
  for (const Totals& test : input.measurement.totals)
    gpus.insert(gpus.end(), test.gpus.begin(), test.gpus.end());
  gpus = sorted_unique(std::move(gpus));
  const std::string noun = wording.noun(input, EndKind::gpu);
  Heatmap heatmap{.title = wording.qualified(input, "Each " + noun + " with all others at once"),
                  .row_axis = "Test",
                  .column_axis = noun};
  for (const int gpu : gpus) heatmap.columns.push_back(wording.tick(input, EndKind::gpu, {gpu}));
  for (const Totals& test : input.measurement.totals) {
    heatmap.rows.push_back(test.name);
    auto& row = heatmap.cells.emplace_back(gpus.size(), HeatCell{.tooltip = "not measured"});
    for (std::size_t i = 0; i < test.gpus.size(); ++i) {
      const std::optional<double> total = test.values[i];
      if (!total) continue;
      const auto column = std::ranges::lower_bound(gpus, test.gpus[i]) - gpus.begin();
      const double value = wording.in_unit(*total, Unit::gbps);
      row[column] = {.value = value,
                     .text = cell_figure(value),
                     .tooltip = fmt::format("{} {}: {} {}\nSummed over its peers", noun,
                                            heatmap.columns[column], cell_figure(value),
                                            wording.unit_name(Unit::gbps))};
    }
  }
  return heatmap;
}

}  // namespace

std::string slow_key(const Figure& figure) {
  std::vector<std::string> parts;
  for (const Panel& panel : figure.panels) {
    const auto* heatmap = std::get_if<Heatmap>(&panel);
    if (!heatmap) continue;
    for (const auto& row : heatmap->cells) {
      for (const HeatCell& cell : row) {
        if (!cell.blamed.empty()) parts.push_back(cell.blamed);
      }
    }
  }
  return parts.empty() ? "" : "Slow: " + some_names(distinct_names(std::move(parts)));
}

bool has_shares(const RatedMatrix& rated) {
  for (int row = 0; row < rated.rows(); ++row) {
    for (int column = 0; column < rated.columns(); ++column) {
      if (rated.share(row, column)) return true;
    }
  }
  return false;
}

void add_absolute_panels(Figure& figure, const Matrices& matrices, const Wording& wording,
                         bool tooltips) {
  for (const RatedMatrix* rated : matrices) {
    const Unit unit = rated->matrix->unit;
    Heatmap heatmap =
        heatmap_of(*rated, wording, tooltips, [&](HeatCell& drawn, int, int, double value) {
          drawn.value = wording.in_unit(value, unit);
          drawn.text = cell_figure(*drawn.value);
        });
    heatmap.title = "Measured: " + heatmap.title;
    heatmap.scale = scale_for(figure, value_scale(wording.quantity(unit), unit, wording));
    figure.panels.emplace_back(std::move(heatmap));
  }
}

void add_share_panels(Figure& figure, const Matrices& matrices, const Wording& wording,
                      bool tooltips) {
  for (const RatedMatrix* rated : matrices) {
    if (!has_shares(*rated)) continue;
    Heatmap heatmap =
        heatmap_of(*rated, wording, tooltips, [&](HeatCell& drawn, int row, int column, double) {
          const auto share = rated->share(row, column);
          const auto peak = rated->peak(row, column);
          drawn.text = "?";
          if (!share || !peak) return;
          drawn.value = 100 * *share;
          drawn.text = percent_text(*drawn.value) + "\nof " + wording.peak_figure(*peak);
          if (rated->contradicts_model(row, column)) drawn.mark = CellMark::flagged;
        });
    heatmap.title = "Share of peak: " + heatmap.title;
    heatmap.scale =
        scale_for(figure, percent_scale("Share of peak (%)", ReportView::share, wording));
    figure.panels.emplace_back(std::move(heatmap));
  }
}

void add_totals_panels(Figure& figure, const Wording& wording) {
  for (const ReportInput& input : wording.inputs()) {
    if (input.measurement.totals.empty()) continue;
    Heatmap heatmap = totals_heatmap(input, wording);
    heatmap.scale = scale_for(
        figure, value_scale("Total (" + wording.unit_name(Unit::gbps) + ")", Unit::gbps, wording));
    figure.panels.emplace_back(std::move(heatmap));
  }
}

void add_change_panel(Figure& figure, const RatedMatrix& before, const RatedMatrix& after,
                      const Wording& wording, bool tooltips) {
  const Unit unit = after.matrix->unit;
  const auto earlier = earlier_values(before, after);
  Heatmap heatmap =
      heatmap_of(after, wording, tooltips, [&](HeatCell& drawn, int row, int column, double value) {
        const std::optional<double> old = earlier[row][column];
        const auto change = relative_change(old, value);
        if (!change || !old) return;
        drawn.value = 100 * *change;
        const double size = std::abs(*drawn.value);
        drawn.text =
            size < 0.05 ? "0%" : fmt::format("{:+.{}f}%", *drawn.value, size < 9.95 ? 1 : 0);
        if (!tooltips) return;
        drawn.tooltip +=
            fmt::format("\nChange: {} from {} {}", drawn.text,
                        cell_figure(wording.in_unit(*old, unit)), wording.unit_name(unit));
      });
  const std::string first = matrix_title(*before.matrix);
  const std::string second = matrix_title(*after.matrix);
  heatmap.title = "Change: " + (first == second ? first : first + " to " + second);
  heatmap.scale = scale_for(figure, percent_scale(unit == Unit::gbps ? "Change in bandwidth (%)"
                                                                     : "Change in latency (%)",
                                                  ReportView::change, wording));
  figure.panels.emplace_back(std::move(heatmap));
}

}  // namespace gputopo
