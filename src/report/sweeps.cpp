#include "report/sweeps.hpp"

#include <algorithm>

#include "base/collections.hpp"
#include "base/median.hpp"
#include "base/text.hpp"
#include "plan/predict/series_prediction.hpp"
#include "report/style.hpp"

namespace gputopo {
namespace {

constexpr std::size_t lines_per_chart = 8;
// On a linear axis, a line that is this many times lower than another lies flat.
constexpr double widest_ratio = 10;

ChartLine line_of(std::string name, const Series& series,
                  const std::vector<std::optional<double>>& values, const Wording& wording) {
  ChartLine line{.name = std::move(name)};
  for (std::size_t i = 0; i < series.bytes.size(); ++i) {
    const std::optional<double> value = values[i];
    if (!value || series.bytes[i] <= 0) continue;
    line.points.push_back(
        {static_cast<double>(series.bytes[i]), wording.in_unit(*value, series.unit)});
  }
  std::ranges::stable_sort(line.points, {}, &ChartPoint::bytes);
  return line;
}

bool are_of_one_scale(const ChartLine& a, const ChartLine& b) {
  const double top_of_a = std::ranges::max(a.points, {}, &ChartPoint::value).value;
  const double top_of_b = std::ranges::max(b.points, {}, &ChartPoint::value).value;
  return std::max(top_of_a, top_of_b) <= widest_ratio * std::min(top_of_a, top_of_b);
}

LineChart& chart_with_room(std::vector<LineChart>& charts, const Series& series,
                           const ChartLine& line, const Wording& wording) {
  const bool bandwidth = series.unit == Unit::gbps;
  LineChart wanted{.title = bandwidth ? "Bandwidth against size" : "Latency against size",
                   .value_axis = wording.quantity(series.unit),
                   .range = wording.value_range(series.unit)};
  wanted.logarithmic = is_logarithmic(wording.options().style, wanted.range, !bandwidth);
  if (!series.collective.empty()) {
    wanted.title = series.collective;
    wanted.value_axis =
        (bandwidth ? "Bus bandwidth (" : "Time (") + wording.unit_name(series.unit) + ")";
  }
  for (LineChart& chart : charts) {
    const bool alike = chart.title == wanted.title && chart.value_axis == wanted.value_axis;
    if (!alike || chart.lines.size() >= lines_per_chart) continue;
    // Runs of one collective are there to be compared, however far apart.
    if (chart.logarithmic || !bandwidth || !series.collective.empty() ||
        are_of_one_scale(chart.lines.front(), line))
      return chart;
  }
  return charts.emplace_back(std::move(wanted));
}

void add_series(SweepCharts& sweeps, const ReportInput& input, const Series& series,
                const Wording& wording) {
  const std::string name = series.name + (series.wrong_bytes ? " (wrong bytes)" : "");
  ChartLine line = line_of(wording.qualified(input, name), series, series.values, wording);
  if (line.points.empty()) return;
  LineChart& chart = chart_with_room(sweeps.charts, series, line, wording);
  const std::size_t colour = std::ranges::count(chart.lines, false, &ChartLine::dashed);
  line.colour = colour;
  chart.lines.push_back(std::move(line));

  const SeriesPrediction prediction = predict_series(input.measurement, series, topology_of(input));
  if (prediction.basis.empty()) return;
  const std::string note =
      wording.qualified(input, prediction.basis.worded(wording.options().spelling));
  add_once(sweeps.notes, note);
  ChartLine model =
      line_of(wording.qualified(input, "predicted (model)"), series, prediction.values, wording);
  model.dashed = true;
  model.colour = colour;
  const auto same = [&](const ChartLine& other) {
    return other.name == model.name && std::ranges::equal(other.points, model.points, {},
                                                          &ChartPoint::value, &ChartPoint::value);
  };
  if (!model.points.empty() && std::ranges::none_of(chart.lines, same)) {
    chart.lines.push_back(std::move(model));
  }
}

// A local copy is no pair, but it is all that a machine of one device has.
std::optional<double> median_of_pairs(const RatedMatrix& rated) {
  std::vector<double> values;
  for (int row = 0; row < rated.rows(); ++row) {
    for (int column = 0; column < rated.columns(); ++column) {
      const auto& value = rated.cell(row, column).value;
      if (value && (rated.rows() == 1 || !rated.is_local(row, column))) values.push_back(*value);
    }
  }
  if (values.empty()) return std::nullopt;
  return median_of(std::move(values));
}

std::vector<Series> series_from_matrices(const Matrices& matrices) {
  std::vector<Series> all;
  for (const Matrices& test : group_by_test(matrices)) {
    const MeasuredMatrix& first = *test.front()->matrix;
    Series series{.name = test_title(first) + " (median)", .unit = first.unit};
    for (const RatedMatrix* rated : test) {
      if (!rated->matrix->bytes) continue;
      series.bytes.push_back(*rated->matrix->bytes);
      series.values.push_back(median_of_pairs(*rated));
    }
    if (sorted_unique(series.bytes).size() >= 3) all.push_back(std::move(series));
  }
  return all;
}

int points_beyond_range(const LineChart& chart) {
  int count = 0;
  for (const ChartLine& line : chart.lines) {
    for (const ChartPoint& point : line.points) {
      if (chart.range && (point.value < chart.range->low || point.value > chart.range->high))
        ++count;
    }
  }
  return count;
}

}  // namespace

SweepCharts sweep_charts(const Matrices& matrices, const Wording& wording) {
  SweepCharts sweeps;
  for (const ReportInput& input : wording.inputs()) {
    Matrices own = matrices;
    std::erase_if(own, [&](const RatedMatrix* one) { return one->input != &input; });
    const std::vector<Series>& given = input.measurement.series;
    for (const Series& series : given.empty() ? series_from_matrices(own) : given) {
      add_series(sweeps, input, series, wording);
    }
  }
  int beyond = 0;
  for (const LineChart& chart : sweeps.charts) beyond += points_beyond_range(chart);
  if (beyond > 0)
    sweeps.warnings.emplace_back("charts leave out " + counted(beyond, "point") +
                                 " beyond the range");
  return sweeps;
}

}  // namespace gputopo
