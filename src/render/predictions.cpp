#include "render/predictions.hpp"

#include "base/sizes.hpp"
#include "base/text.hpp"
#include "render/plans_text.hpp"
#include "render/table.hpp"

namespace gputopo {
namespace {

std::string format_busbw(double busbw) { return busbw < 0.01 ? "<0.01" : figure(busbw); }

std::string format_busbw_range(const PredictedRange& busbw) {
  const std::string high = format_busbw(busbw.high);
  return busbw.high < 0.01 ? high : format_busbw(busbw.low) + " to " + high;
}

TableRow prediction_row(std::string label, const Prediction& best) {
  return {std::move(label), std::string(name_of(best.algorithm)), format_duration(best.seconds),
          format_busbw(best.busbw), format_busbw_range(best.busbw_range)};
}

/// `ring, then nvls from 1.2 MiB`, or nothing if one algorithm wins throughout.
std::string changes_of_best(const CollectiveModel& model, Collective collective,
                            const std::vector<std::uint64_t>& sizes) {
  std::string text;
  for (const Crossover& change : model.crossovers(collective, sizes.front(), sizes.back())) {
    if (text.empty()) text = name_of(change.from);
    text += ", then " + std::string(name_of(change.to)) + " from " + format_size(change.bytes);
  }
  return text;
}

std::string table_by_size(const CollectiveModel& model, Collective collective,
                          const std::vector<std::uint64_t>& sizes) {
  std::vector<TableRow> rows{
      {std::string(name_of(collective)), "best", "time", "busbw", "real runs"}};
  for (const std::uint64_t bytes : sizes) {
    const auto best = model.best(collective, bytes);
    if (!best) continue;
    rows.push_back(prediction_row(format_size(bytes), *best));
    const auto rivals = model.predict(collective, bytes);
    if (rivals.size() == 1) continue;
    for (const Prediction& rival : rivals) {
      if (bytes == sizes.front())
        rows.front().push_back("by " + std::string(name_of(rival.algorithm)));
      rows.back().push_back(format_busbw(rival.busbw));
    }
  }
  const std::string changes = changes_of_best(model, collective, sizes);
  return format_table(rows) + (changes.empty() ? "" : "The best is " + changes + ".\n");
}

std::string other_collectives(const CollectiveModel& model, std::uint64_t bytes) {
  std::vector<TableRow> rows{{"at " + format_size(bytes), "best", "time", "busbw", "real runs"}};
  for (const Collective collective : all_collectives()) {
    const auto best = model.best(collective, bytes);
    if (best && collective != Collective::all_reduce) {
      rows.push_back(prediction_row(std::string(name_of(collective)), *best));
    }
  }
  return format_table(rows);
}

}  // namespace

std::string format_predictions(const CollectiveModel& model, const PredictionRequest& request) {
  if (!model.best(Collective::all_reduce, request.sizes.front())) return "";
  std::vector<std::string> tables;
  for (const Collective collective : request.collectives) {
    tables.push_back(table_by_size(model, collective, request.sizes));
  }
  if (tables.empty()) {
    tables = {table_by_size(model, Collective::all_reduce, request.sizes),
              other_collectives(model, request.sizes.back())};
  }
  std::string text = "\nPredicted by a model, not measured (bus bandwidth in GB/s):\n";
  text += join(tables, "\n");
  for (const std::string& note : model.notes()) text += printable(note) + ".\n";
  return text;
}

void add_predictions(Json& result, const CollectiveModel& model, const PredictionRequest& request) {
  Json predictions = Json::array();
  Json crossovers = Json::array();
  const auto& sizes = request.sizes;
  for (const Collective collective :
       request.collectives.empty() ? all_collectives() : request.collectives) {
    for (const std::uint64_t bytes : sizes) {
      const auto best = model.best(collective, bytes);
      for (const Prediction& each : model.predict(collective, bytes)) {
        predictions.push(Json::object({{"collective", name_of(collective)},
                                       {"algorithm", name_of(each.algorithm)},
                                       {"bytes", bytes},
                                       {"seconds", each.seconds},
                                       {"busbw", each.busbw},
                                       {"best", best && best->algorithm == each.algorithm},
                                       {"seconds_low", each.seconds_range.low},
                                       {"seconds_high", each.seconds_range.high},
                                       {"busbw_low", each.busbw_range.low},
                                       {"busbw_high", each.busbw_range.high}}));
      }
    }
    for (const Crossover& change : model.crossovers(collective, sizes.front(), sizes.back())) {
      crossovers.push(Json::object({{"collective", name_of(collective)},
                                    {"bytes", change.bytes},
                                    {"from", name_of(change.from)},
                                    {"to", name_of(change.to)}}));
    }
  }
  result.add("predictions", predictions).add("crossovers", crossovers);
  result.add("prediction_notes",
             std::vector<std::string>(model.notes().begin(), model.notes().end()));
}

}  // namespace gputopo
