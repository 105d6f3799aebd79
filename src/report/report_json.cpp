#include "report/report_json.hpp"

#include "plan/predict/series_prediction.hpp"
#include "render/results.hpp"
#include "report/hosts/host_runs.hpp"
#include "report/rated_matrix.hpp"

namespace gputopo {
namespace {

using CellField = Json (*)(const RatedMatrix& rated, int row, int column);

template <auto member>
Json cell_member(const RatedMatrix& rated, int row, int column) {
  return rated.cell(row, column).*member;
}

Json cell_share(const RatedMatrix& rated, int row, int column) { return rated.share(row, column); }

Json cell_outcome(const RatedMatrix& rated, int row, int column) {
  return name_of(rated.cell(row, column).outcome);
}

Json cell_peak(const RatedMatrix& rated, int row, int column) {
  const auto peak = rated.peak(row, column);
  return peak ? Json(peak->gbps) : Json();
}

Json cell_peak_origin(const RatedMatrix& rated, int row, int column) {
  const auto peak = rated.peak(row, column);
  return peak ? Json(name_of(peak->origin)) : Json();
}

Json cell_path(const RatedMatrix& rated, int row, int column) {
  const Route* route = rated.route(row, column);
  return route ? Json(name_of(route->kind)) : Json();
}

Json cell_grid(const RatedMatrix& rated, CellField field) {
  Json grid = Json::array();
  for (int row = 0; row < rated.rows(); ++row) {
    Json::Array cells;
    cells.reserve(rated.columns());
    for (int column = 0; column < rated.columns(); ++column)
      cells.push_back(field(rated, row, column));
    grid.push(std::move(cells));
  }
  return grid;
}

// The cells that have such a text.
template <typename TextOf>
Json cell_texts(const RatedMatrix& rated, TextOf text_of) {
  Json details = Json::array();
  for (int row = 0; row < rated.rows(); ++row) {
    for (int column = 0; column < rated.columns(); ++column) {
      const std::string text = text_of(row, column);
      if (text.empty()) continue;
      details.push(Json::object({{"from", rated.matrix->rows[row].index},
                                 {"to", rated.matrix->columns[column].index},
                                 {"text", text}}));
    }
  }
  return details;
}

Json end_indices(const std::vector<End>& ends) {
  Json indices = Json::array();
  for (const End& end : ends) indices.push(end.index);
  return indices;
}

Json rated_json(const RatedMatrix& rated, std::ptrdiff_t source) {
  const MeasuredMatrix& matrix = *rated.matrix;
  Json json = Json::object();
  json.add("name", matrix.name)
      .add("source", source)
      .add("unit", name_of(matrix.unit))
      .add("method", Json::text_or_null(matrix.method))
      .add("bytes", matrix.bytes)
      .add("bidirectional", matrix.bidirectional)
      .add("peer_access", matrix.peer_access)
      .add("concurrent", matrix.concurrent)
      .add("diagonal_counts_twice", matrix.diagonal_counts_twice)
      .add("row_kind", name_of(matrix.row_kind))
      .add("column_kind", name_of(matrix.column_kind))
      .add("rows", end_indices(matrix.rows))
      .add("columns", end_indices(matrix.columns))
      .add("measured", cell_grid(rated, cell_member<&Cell::value>))
      .add("of_peak", cell_grid(rated, cell_share))
      .add("peak", cell_grid(rated, cell_peak))
      .add("peak_origin", cell_grid(rated, cell_peak_origin))
      .add("path", cell_grid(rated, cell_path))
      .add("outcome", cell_grid(rated, cell_outcome))
      .add("lowest", cell_grid(rated, cell_member<&Cell::lowest>))
      .add("highest", cell_grid(rated, cell_member<&Cell::highest>))
      .add("had_peer_access", cell_grid(rated, cell_member<&Cell::peer_access>))
      .add("details",
           cell_texts(rated, [&](int row, int column) { return rated.cell(row, column).detail; }))
      .add("slow",
           cell_texts(rated, [&](int row, int column) { return rated.blamed(row, column); }));
  return json;
}

Json sweep_json(const ReportInput& input, const Series& series, std::ptrdiff_t source) {
  const SeriesPrediction prediction = predict_series(input.measurement, series, topology_of(input));
  return Json::object(
      {{"name", series.name},
       {"source", source},
       {"unit", name_of(series.unit)},
       {"bytes", series.bytes},
       {"values", series.values},
       {"collective", Json::text_or_null(series.collective)},
       {"ranks", series.ranks},
       {"nodes", series.nodes},
       {"wrong_bytes", series.wrong_bytes},
       {"predicted", prediction.values},
       {"prediction_basis", prediction.basis.empty() ? Json() : Json(prediction.basis)}});
}

Json summed_json(const Totals& totals, std::ptrdiff_t source) {
  return Json::object({{"name", totals.name},
                       {"source", source},
                       {"unit", name_of(Unit::gbps)},
                       {"gpus", totals.gpus},
                       {"values", totals.values}});
}

Json report_source_json(const ReportInput& input) {
  const Measurement& measurement = input.measurement;
  const Topology* topology = topology_of(input);
  Json software = Json::object();
  for (const auto& [name, version] : measurement.software) software.add(name, version);
  return Json::object({{"name", measurement.name},
                       {"tool", Json::text_or_null(measurement.tool)},
                       {"date", Json::text_or_null(measurement.date)},
                       {"software", software},
                       {"topology", topology ? Json(topology->name()) : Json()},
                       {"notes", measurement.notes}});
}

Json with_ends(Json json, const std::vector<HostEnd>& ends) {
  Json hosts = Json::array(), devices = Json::array();
  for (const HostEnd& end : ends) {
    hosts.push(end.host);
    devices.push(Json::text_or_null(end.device));
  }
  json.add("hosts", std::move(hosts)).add("devices", std::move(devices));
  return json;
}

Json judged_run_json(const JudgedRun& run, const HostVerdict& verdict) {
  Json json = with_ends(Json::object({{"test", run.test}, {"file", run.source}}), run.ends);
  json.add("one_way", run.one_way)
      .add("bytes", run.bytes)
      .add("unit", name_of(run.unit))
      .add("outcome", name_of(run.outcome))
      .add("value", run.value)
      .add("standing", name_of(run.standing))
      .add("usual", run.usual)
      .add("of_usual", of_usual(run))
      .add("blamed", run.blamed ? Json(verdict.blamed.at(*run.blamed).name) : Json());
  return json;
}

Json cluster_parts_json(const std::vector<ClusterPart>& parts) {
  Json list = Json::array();
  for (const ClusterPart& part : parts)
    list.push(
        with_ends(Json::object({{"name", part.name}, {"kind", name_of(part.kind)}}), part.ends));
  return list;
}

}  // namespace

Json to_json(const std::vector<ReportInput>& inputs, const HostVerdict& verdict) {
  Json runs = Json::array();
  for (const JudgedRun& run : verdict.runs) runs.push(judged_run_json(run, verdict));
  Json json = to_json(inputs, rate_matrices(inputs));
  json.add("runs", std::move(runs))
      .add("blamed", cluster_parts_json(verdict.blamed))
      .add("in_doubt", cluster_parts_json(verdict.in_doubt));
  return json;
}

Json to_json(const std::vector<ReportInput>& inputs, const std::vector<RatedMatrix>& rated) {
  Json matrices = Json::array();
  for (const RatedMatrix& one : rated) matrices.push(rated_json(one, one.input - inputs.data()));
  Json sources = Json::array();
  Json series = Json::array();
  Json totals = Json::array();
  for (const ReportInput& input : inputs) {
    sources.push(report_source_json(input));
    for (const Totals& one : input.measurement.totals) {
      totals.push(summed_json(one, &input - inputs.data()));
    }
    for (const Series& one : input.measurement.series) {
      series.push(sweep_json(input, one, &input - inputs.data()));
    }
  }
  Json json = result_object();
  json.add("sources", std::move(sources))
      .add("matrices", std::move(matrices))
      .add("series", std::move(series))
      .add("totals", std::move(totals))
      .add("warnings", over_peak_warnings(rated));
  return json;
}

}  // namespace gputopo
