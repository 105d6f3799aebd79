#include "formats/native/measurement_json.hpp"

#include "base/message.hpp"
#include "formats/native/released_sentences.hpp"

#include <fmt/format.h>

#include <set>

#include "base/collections.hpp"
#include "base/text.hpp"
#include "formats/native/topology_json.hpp"
#include "formats/results/reading.hpp"
#include "gputopo/error.hpp"
#include "gputopo/limits.hpp"

namespace gputopo {
namespace {

std::optional<bool> stored_flag(const JsonField& field) {
  return field ? std::optional(field.flag()) : std::nullopt;
}

std::optional<double> stored_figure(const JsonField& field, Unit unit) {
  if (!field) return std::nullopt;
  if (!is_possible_figure(field.number(), unit)) {
    field.fail(fmt::format("is {:g} {}, which cannot be right; give null for a missing figure",
                           field.number(), name_of(unit)));
  }
  return field.number();
}

std::int64_t stored_whole(const JsonField& field, std::int64_t lowest, std::int64_t highest) {
  if (field.wide_integer() < lowest || field.wide_integer() > highest) {
    field.fail(fmt::format("must be from {} to {}", lowest, highest));
  }
  return field.wide_integer();
}

std::optional<int> stored_count(const JsonField& field) {
  if (!field) return std::nullopt;
  return static_cast<int>(stored_whole(field, 1, limits::ranks));
}

Unit stored_unit(const JsonField& field) {
  for (const Unit unit : {Unit::gbps, Unit::microseconds}) {
    if (field.text() == name_of(unit)) return unit;
  }
  field.fail(fmt::format("is {}; use GB/s or us", in_quotes(field.text())));
}

std::vector<JsonField> items_beside(const JsonField& field, std::size_t count,
                                    std::string_view each) {
  auto items = field.items();
  if (items.size() != count) {
    field.fail(fmt::format("has {} and not {}; give one for each {}",
                           counted(count_of(items), "item"), count, each));
  }
  return items;
}

std::pair<Outcome, std::optional<double>> stored_outcome(const JsonField& field, Unit unit) {
  const Outcome outcome =
      field["outcome"] ? field["outcome"].choice(Outcome::wrong_bytes) : Outcome::measured;
  const std::optional<double> value = stored_figure(field["value"], unit);
  if (value.has_value() != (outcome == Outcome::measured)) {
    field.fail(value ? "has a value though it was not measured; remove one of the two"
                     : "has no value; give one, or an outcome that says why not");
  }
  return {outcome, value};
}

Cell stored_cell(const JsonField& field, Unit unit) {
  if (!field) return {};
  static const std::vector<std::string_view> keys{"outcome", "value",       "lowest",
                                                  "highest", "peer_access", "detail"};
  field.allow_only(keys);
  const auto [outcome, value] = stored_outcome(field, unit);
  Cell cell{outcome,
            value,
            stored_figure(field["lowest"], unit),
            stored_figure(field["highest"], unit),
            stored_flag(field["peer_access"]),
            field["detail"].text_or_empty()};
  if (cell.value &&
      (cell.lowest.value_or(0) > *cell.value || cell.highest.value_or(*cell.value) < *cell.value)) {
    field.fail("has a value outside its lowest and highest; mend or remove those");
  }
  return cell;
}

std::vector<End> stored_ends(const JsonField& field, EndKind kind) {
  std::vector<End> ends;
  std::set<std::pair<std::string, int>> seen;
  for (const JsonField& item : field.items()) {
    item.allow_only({"index", "host", "model", "uuid", "bus_id"});
    const auto index = stored_whole(item["index"], kind == EndKind::numa ? -1 : 0, limits::ranks);
    End end{static_cast<int>(index), item["host"].text_or_empty(), item["model"].text_or_empty(),
            item["uuid"].text_or_empty()};
    if (item["bus_id"]) {
      end.bus_id = PciAddress::parse(item["bus_id"].text());
      if (!end.bus_id) item["bus_id"].fail("must be like \"0000:1a:00.0\"");
    }
    if (!seen.emplace(end.host, end.index).second) item["index"].fail("repeats an earlier one");
    ends.push_back(std::move(end));
  }
  if (ends.empty() || count_of(ends) > limits::gpus) {
    field.fail(fmt::format("must hold from 1 to the limit of {} entries", limits::gpus));
  }
  return ends;
}

MeasuredMatrix stored_matrix(const JsonField& field) {
  field.allow_only({"name", "unit", "method", "bytes", "bidirectional", "peer_access", "concurrent",
                    "diagonal_counts_twice", "row_kind", "column_kind", "rows", "columns",
                    "cells"});
  MeasuredMatrix matrix{field["name"].text_or_empty(), stored_unit(field["unit"]),
                        field["method"].text_or_empty()};
  if (field["bytes"]) matrix.bytes = stored_whole(field["bytes"], 0, largest_message);
  matrix.bidirectional = field["bidirectional"].flag();
  matrix.peer_access = stored_flag(field["peer_access"]);
  matrix.concurrent = field["concurrent"].flag();
  matrix.diagonal_counts_twice = field["diagonal_counts_twice"].flag();
  matrix.row_kind = field["row_kind"].choice(EndKind::rank);
  matrix.column_kind = field["column_kind"].choice(EndKind::rank);
  matrix.rows = stored_ends(field["rows"], matrix.row_kind);
  matrix.columns = stored_ends(field["columns"], matrix.column_kind);
  for (const JsonField& row : items_beside(field["cells"], matrix.rows.size(), "row")) {
    auto& cells = matrix.cells.emplace_back();
    for (const JsonField& cell : items_beside(row, matrix.columns.size(), "column")) {
      cells.push_back(stored_cell(cell, matrix.unit));
    }
  }
  return matrix;
}

Series stored_series(const JsonField& field) {
  field.allow_only({"name", "unit", "bytes", "values", "collective", "ranks", "nodes",
                    "wrong_bytes", "from_matrices", "candidates", "ranks_unconfirmed"});
  Series series{field["name"].text_or_empty(), stored_unit(field["unit"])};
  for (const JsonField& size : field["bytes"].items()) {
    series.bytes.push_back(stored_whole(size, 0, largest_message));
  }
  for (const JsonField& value : items_beside(field["values"], series.bytes.size(), "size")) {
    series.values.push_back(stored_figure(value, series.unit));
  }
  series.collective = field["collective"].text_or_empty();
  series.ranks = stored_count(field["ranks"]);
  series.nodes = stored_count(field["nodes"]);
  series.wrong_bytes = field["wrong_bytes"].flag();
  series.from_matrices = field["from_matrices"].flag();
  for (const JsonField& name : field["candidates"].items())
    series.candidates.push_back(name.text());
  series.ranks_unconfirmed = field["ranks_unconfirmed"].flag();
  return series;
}

Totals stored_totals(const JsonField& field) {
  field.allow_only({"name", "gpus", "values"});
  Totals totals{field["name"].text_or_empty()};
  for (const JsonField& gpu : field["gpus"].items()) {
    totals.gpus.push_back(static_cast<int>(stored_whole(gpu, 0, limits::ranks)));
  }
  for (const JsonField& value : items_beside(field["values"], totals.gpus.size(), "GPU")) {
    totals.values.push_back(stored_figure(value, Unit::gbps));
  }
  return totals;
}

HostRun stored_run(const JsonField& field) {
  field.allow_only({"test", "ends", "one_way", "bytes", "unit", "outcome", "value"});
  HostRun run{.test = field["test"].text_or_empty(),
              .one_way = field["one_way"].flag(),
              .unit = stored_unit(field["unit"])};
  for (const JsonField& end : field["ends"].items()) {
    end.allow_only({"host", "device"});
    if (end["host"].text().empty()) end["host"].fail("is empty; give the host's name");
    run.ends.push_back({end["host"].text(), end["device"].text_or_empty()});
  }
  if (run.ends.empty()) field["ends"].fail("must hold at least one host");
  if (field["bytes"]) run.bytes = stored_whole(field["bytes"], 0, largest_message);
  std::tie(run.outcome, run.value) = stored_outcome(field, run.unit);
  return run;
}

}  // namespace

bool looks_like_measurement(std::string_view text) {
  return contains(text, fmt::format("\"{}\"", measurement_format));
}

Measurement read_measurement_json(std::string_view text) {
  const Json json = Json::parse(text);
  const JsonField document(json);
  check_format_version(document, measurement_format, measurement_version);
  document.allow_only({"format", "version", "name", "tool", "date", "software", "notes", "matrices",
                       "series", "totals", "topology", "troubles", "runs"});
  Measurement result{document["name"].text_or_empty(), document["tool"].text_or_empty(),
                     document["date"].text_or_empty()};
  const JsonField software = document["software"];
  for (const auto& [key, value] : software.members()) result.software.emplace(key, value.text());
  if (document["topology"]) result.topology.emplace(read_topology_object(document["topology"]));
  for (const auto& item : document["matrices"].items()) {
    result.matrices.push_back(stored_matrix(item));
  }
  for (const auto& item : document["series"].items()) result.series.push_back(stored_series(item));
  for (const auto& item : document["totals"].items()) result.totals.push_back(stored_totals(item));
  for (const auto& item : document["runs"].items()) result.runs.push_back(stored_run(item));
  for (const auto& note : document["notes"].items()) result.notes.push_back(note.text());
  for (const auto& item : document["troubles"].items()) {
    item.allow_only({"kind", "text", "gpu", "host", "nic"});
    result.troubles.push_back({item["kind"].choice(TroubleKind::gpu_busy), item["text"].text(),
                               item["gpu"].optional_integer(), item["host"].text_or_empty(),
                               item["nic"].text_or_empty()});
  }
  if (!document["troubles"]) read_released_notes(result);
  return result;
}

Machine read_measured_machine(std::string_view text, const LoadOptions& /*options*/) {
  const Json json = Json::parse(text);
  const JsonField document(json);
  check_format_version(document, measurement_format, measurement_version);
  if (!document["topology"]) {
    throw InputError(
        say("this is a measurement that holds no topology; give it to 'report', or to {}",
            Option::measured));
  }
  return read_topology_object(document["topology"]);
}

}  // namespace gputopo
