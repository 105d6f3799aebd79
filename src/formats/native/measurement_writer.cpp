#include "base/json.hpp"
#include "formats/native/measurement_json.hpp"
#include "formats/native/topology_json.hpp"

namespace gputopo {
namespace {

Json known_members(Json::Object members) {
  std::erase_if(members, [](const Json::Member& member) { return member.second.is_null(); });
  return Json::object(std::move(members));
}

template <typename Item, typename Write>
Json list_of(const std::vector<Item>& items, Write write) {
  Json list = Json::array();
  for (const Item& item : items) list.push(write(item));
  return list;
}

Json end_json(const End& end) {
  return known_members({{"index", end.index},
                        {"host", Json::text_or_null(end.host)},
                        {"model", Json::text_or_null(end.model)},
                        {"uuid", Json::text_or_null(end.uuid)},
                        {"bus_id", end.bus_id ? Json(end.bus_id->str()) : Json()}});
}

Json cell_json(const Cell& cell) {
  const bool measured = cell.outcome == Outcome::measured;
  Json json = known_members({{"outcome", measured ? Json() : Json(name_of(cell.outcome))},
                             {"value", measured ? cell.value : std::nullopt},
                             {"lowest", cell.lowest},
                             {"highest", cell.highest},
                             {"peer_access", cell.peer_access},
                             {"detail", Json::text_or_null(cell.detail)}});
  const bool blank = cell.outcome == Outcome::missing && json.get<Json::Object>()->size() == 1;
  return blank ? Json() : json;
}

Json matrix_json(const MeasuredMatrix& matrix) {
  const auto row_json = [](const std::vector<Cell>& row) { return list_of(row, cell_json); };
  Json json = Json::object({{"name", matrix.name},
                            {"unit", name_of(matrix.unit)},
                            {"method", Json::text_or_null(matrix.method)},
                            {"bytes", matrix.bytes},
                            {"bidirectional", matrix.bidirectional},
                            {"peer_access", matrix.peer_access},
                            {"concurrent", matrix.concurrent},
                            {"row_kind", name_of(matrix.row_kind)},
                            {"column_kind", name_of(matrix.column_kind)},
                            {"rows", list_of(matrix.rows, end_json)},
                            {"columns", list_of(matrix.columns, end_json)}});
  if (matrix.diagonal_counts_twice) json.add("diagonal_counts_twice", true);
  json.add("cells", list_of(matrix.cells, row_json));
  return json;
}

Json series_json(const Series& series) {
  Json json = known_members({{"name", series.name},
                             {"unit", name_of(series.unit)},
                             {"collective", Json::text_or_null(series.collective)},
                             {"ranks", series.ranks},
                             {"nodes", series.nodes},
                             {"wrong_bytes", series.wrong_bytes},
                             {"from_matrices", series.from_matrices},
                             {"bytes", series.bytes},
                             {"values", series.values}});
  if (!series.candidates.empty()) json.add("candidates", series.candidates);
  if (series.ranks_unconfirmed) json.add("ranks_unconfirmed", true);
  return json;
}

Json trouble_json(const Trouble& trouble) {
  Json json =
      Json::object({{"kind", name_of(trouble.kind)}, {"text", trouble.text}, {"gpu", trouble.gpu}});
  if (!trouble.host.empty()) json.add("host", trouble.host);
  if (!trouble.nic.empty()) json.add("nic", trouble.nic);
  return json;
}

Json run_json(const HostRun& run) {
  const auto host_json = [](const HostEnd& end) {
    return known_members({{"host", end.host}, {"device", Json::text_or_null(end.device)}});
  };
  const bool measured = run.outcome == Outcome::measured;
  return known_members({{"test", run.test},
                        {"ends", list_of(run.ends, host_json)},
                        {"one_way", run.one_way},
                        {"bytes", run.bytes},
                        {"unit", name_of(run.unit)},
                        {"outcome", measured ? Json() : Json(name_of(run.outcome))},
                        {"value", measured ? run.value : std::nullopt}});
}

Json totals_json(const Totals& totals) {
  return Json::object({{"name", totals.name}, {"gpus", totals.gpus}, {"values", totals.values}});
}

}  // namespace

std::string measurement_text(const Measurement& measurement, Spelling spelling) {
  Json software = Json::object();
  for (const auto& [name, version] : measurement.software) software.add(name, version);
  Json document = Json::object({{"format", measurement_format},
                                {"version", measurement_version},
                                {"name", Json::text_or_null(measurement.name)},
                                {"tool", Json::text_or_null(measurement.tool)},
                                {"date", Json::text_or_null(measurement.date)},
                                {"software", std::move(software)},
                                {"notes", measurement.notes}});
  document.add("troubles", list_of(measurement.troubles, trouble_json));
  document.add("matrices", list_of(measurement.matrices, matrix_json));
  document.add("series", list_of(measurement.series, series_json));
  if (!measurement.totals.empty()) document.add("totals", list_of(measurement.totals, totals_json));
  if (!measurement.runs.empty()) document.add("runs", list_of(measurement.runs, run_json));
  if (measurement.topology) {
    document.add(
        "topology",
        Json::parse(write_topology_json(*measurement.topology, {.spelling = spelling}).content));
  }
  return document.dump();
}

}  // namespace gputopo
