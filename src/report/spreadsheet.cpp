#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/hostlist.hpp"
#include "base/text.hpp"
#include "plan/predict/series_prediction.hpp"
#include "report/change.hpp"
#include "report/hosts/host_runs.hpp"
#include "report/outputs.hpp"

namespace gputopo {
namespace {

constexpr std::string_view spreadsheet_header =
    "file,name,method,bytes,bidirectional,peer_access,unit,from_kind,from,to_kind,to,outcome,value,"
    "lowest,highest,peak,peak_origin,of_peak,path,change,predicted,detail\n";

// A reader takes no column with `run` in its heading for a setting that tells tests apart.
constexpr std::string_view runs_header =
    "src_host,src_device,dst_host,dst_device,test,bytes,unit,outcome,value,run_one_way,"
    "run_standing,run_usual,run_of_usual,run_blamed,run_file\n";

// In East Asian locales the full-width signs start one too.
bool starts_formula(std::string_view text) {
  constexpr std::array<std::string_view, 8> signs{"=", "+", "-", "@", "＝", "＋", "－", "＠"};
  return std::ranges::any_of(signs, [&](std::string_view sign) { return text.starts_with(sign); });
}

// A spreadsheet runs a field that starts like a formula, and in some locales a semicolon starts a
// field. An apostrophe keeps either as text.
std::string text_field(std::string_view text) {
  const std::string clean = printable(text);
  std::string field;
  bool at_start = true;
  for (std::string_view rest = clean; !rest.empty(); rest.remove_prefix(1)) {
    const char letter = rest.front();
    if (at_start && starts_formula(rest)) field += '\'';
    if (letter != ' ' && letter != '"') at_start = letter == ';';
    field.append(letter == '"' ? 2 : 1, letter);
  }
  return field.find_first_of(",;\"") == field.npos ? field : '"' + field + '"';
}

std::string number_field(std::optional<double> value) {
  return value ? fmt::format("{:.10g}", *value) : "";
}

std::string flag_field(std::optional<bool> value) { return value ? fmt::to_string(*value) : ""; }

std::string amount_field(std::optional<double> value, Unit unit, const Wording& wording) {
  return value ? number_field(wording.in_unit(*value, unit)) : "";
}

std::string unit_field(Unit unit, const Wording& wording) {
  return unit == Unit::gbps ? wording.unit_name(unit) : std::string(name_of(unit));
}

std::string cell_record(const RatedMatrix& rated, int row, int column,
                        std::optional<double> earlier, const Wording& wording) {
  const MeasuredMatrix& matrix = *rated.matrix;
  const ReportInput& input = *rated.input;
  const Cell& cell = rated.cell(row, column);
  const auto peak = rated.peak(row, column);
  const Route* route = rated.route(row, column);
  const auto amount = [&](auto value) { return amount_field(value, matrix.unit, wording); };
  return join({text_field(wording.input_name(input)),
               text_field(matrix.name),
               text_field(matrix.method),
               matrix.bytes ? std::to_string(*matrix.bytes) : "",
               flag_field(matrix.bidirectional),
               flag_field(cell.peer_access ? cell.peer_access : matrix.peer_access),
               unit_field(matrix.unit, wording),
               std::string(name_of(matrix.row_kind)),
               text_field(wording.tick(input, matrix.row_kind, matrix.rows[row])),
               std::string(name_of(matrix.column_kind)),
               text_field(wording.tick(input, matrix.column_kind, matrix.columns[column])),
               std::string(name_of(cell.outcome)),
               amount(cell.value),
               amount(cell.lowest),
               amount(cell.highest),
               peak ? amount(peak->gbps) : "",
               std::string(peak ? name_of(peak->origin) : ""),
               number_field(rated.share(row, column)),
               std::string(route ? name_of(route->kind) : ""),
               number_field(relative_change(earlier, cell.value)),
               "",
               text_field(cell.detail)},
              ",") +
         "\n";
}

std::string series_records(const ReportInput& input, const Series& series, const Wording& wording) {
  const SeriesPrediction prediction = predict_series(input.measurement, series, topology_of(input));
  std::string text;
  for (std::size_t i = 0; i < series.bytes.size(); ++i) {
    const Outcome outcome = !series.values[i]    ? Outcome::missing
                            : series.wrong_bytes ? Outcome::wrong_bytes
                                                 : Outcome::measured;
    text +=
        fmt::format("{},{},,{},,,{},,,,,{},{},,,,,,,,{},\n", text_field(wording.input_name(input)),
                    text_field(series.name), series.bytes[i], unit_field(series.unit, wording),
                    name_of(outcome), amount_field(series.values[i], series.unit, wording),
                    amount_field(prediction.values[i], series.unit, wording));
  }
  return text;
}

std::string totals_records(const ReportInput& input, const Totals& totals, const Wording& wording) {
  std::string text;
  for (std::size_t i = 0; i < totals.gpus.size(); ++i) {
    text += fmt::format("{},{},,,,,{},gpu,{},all,,{},{},,,,,,,,,\n",
                        text_field(wording.input_name(input)), text_field(totals.name),
                        unit_field(Unit::gbps, wording), totals.gpus[i],
                        name_of(totals.values[i] ? Outcome::measured : Outcome::missing),
                        amount_field(totals.values[i], Unit::gbps, wording));
  }
  return text;
}

// A single host is its own destination, and a group's is the hostlist of all but its first.
HostEnd destination_of(const HostRun& run) {
  if (run.ends.size() == 2) return run.ends[1];
  std::vector<std::string> hosts;
  for (const HostEnd& end : run.ends) hosts.push_back(end.host);
  if (hosts.size() > 1) hosts.erase(hosts.begin());
  return {compress_hostlist(hosts)};
}

}  // namespace

std::string runs_csv(const HostVerdict& verdict, const Wording& wording) {
  std::string text(runs_header);
  for (const JudgedRun& run : verdict.runs) {
    const HostEnd destination = destination_of(run);
    text += join(
        {text_field(run.ends[0].host), text_field(run.ends[0].device), text_field(destination.host),
         text_field(destination.device), text_field(run.test),
         run.bytes ? std::to_string(*run.bytes) : "", unit_field(run.unit, wording),
         std::string(name_of(run.outcome)), amount_field(run.value, run.unit, wording),
         flag_field(run.one_way), std::string(name_of(run.standing)),
         amount_field(run.usual, run.unit, wording), number_field(of_usual(run)),
         run.blamed ? text_field(verdict.blamed.at(*run.blamed).name) : "", text_field(run.source)},
        ",");
    text += '\n';
  }
  return text;
}

std::string report_csv(const std::vector<RatedMatrix>& matrices, const Wording& wording) {
  std::string text(spreadsheet_header);
  const bool compares = wording.options().view == ReportView::change;
  for (const RatedMatrix& rated : matrices) {
    std::vector<std::vector<std::optional<double>>> earlier;
    if (const RatedMatrix* before = compares ? earlier_run(rated, matrices) : nullptr) {
      earlier = earlier_values(*before, rated);
    }
    for (int row = 0; row < rated.rows(); ++row) {
      for (int column = 0; column < rated.columns(); ++column) {
        text += cell_record(rated, row, column,
                            earlier.empty() ? std::nullopt : earlier[row][column], wording);
      }
    }
  }
  for (const ReportInput& input : wording.inputs()) {
    for (const Series& series : input.measurement.series) {
      text += series_records(input, series, wording);
    }
    for (const Totals& totals : input.measurement.totals) {
      text += totals_records(input, totals, wording);
    }
  }
  return text;
}

}  // namespace gputopo
