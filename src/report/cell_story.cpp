#include "report/cell_story.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "render/topology_text.hpp"

namespace gputopo {
namespace {

std::string outcome_words(Outcome outcome) {
  switch (outcome) {
    case Outcome::failed: return "the copy failed";
    case Outcome::hung: return "the copy hung";
    case Outcome::wrong_bytes: return "the copy delivered wrong bytes";
    default: return "not measured";
  }
}

std::string route_story(const Topology& topology, const Route& route) {
  if (route.kind == PathKind::self) return "a local copy";
  if (route.steps.empty()) return std::string(name_of(route.kind));
  const Step first = route.steps.front();
  std::string text = part_label(topology, topology.head({first.link, !first.forward}));
  for (const Step step : route.steps) {
    const Link& link = topology.links()[step.link];
    text += fmt::format(" –{}{}→ {}", link.count > 1 ? fmt::format("{}×", link.count) : "",
                        name_of(link.kind), part_label(topology, topology.head(step)));
  }
  return fmt::format("{}, {}", name_of(route.kind), text);
}

std::string peak_story(const RatedMatrix& rated, int row, int column, const Wording& wording) {
  const auto peak = rated.peak(row, column);
  if (!peak) return rated.peaks.empty() ? "unknown, with no topology" : "unknown";
  std::string text = fmt::format("{} {} ({})", wording.peak_figure(*peak),
                                 wording.unit_name(Unit::gbps), name_of(peak->origin));
  if (const auto share = rated.share(row, column)) {
    text += fmt::format(", {:.0f}% reached", 100 * *share);
  }
  return text;
}

}  // namespace

bool lacked_peer_access(const RatedMatrix& rated, int row, int column) {
  const MeasuredMatrix& matrix = *rated.matrix;
  return rated.cell(row, column).peer_access == false && matrix.peer_access != false &&
         matrix.row_kind == matrix.column_kind && !rated.is_local(row, column);
}

std::string cell_story(const RatedMatrix& rated, int row, int column, const Wording& wording) {
  const Cell& cell = rated.cell(row, column);
  const Unit unit = rated.matrix->unit;
  const auto number = [&](double value) { return cell_figure(wording.in_unit(value, unit)); };
  std::string text = wording.pair(rated, row, column) + ": ";
  text += cell.value ? number(*cell.value) + " " + wording.unit_name(unit)
                     : outcome_words(cell.outcome);
  if (cell.lowest && cell.highest) {
    text += fmt::format("\nSpread: {} to {}", number(*cell.lowest), number(*cell.highest));
  } else if (cell.value) {
    text += "\nSpread: not recorded";
  }
  if (unit == Unit::gbps) text += "\nPeak: " + peak_story(rated, row, column, wording);
  if (const Route* route = rated.route(row, column)) {
    text += "\nRoute: " + route_story(*topology_of(*rated.input), *route);
  }
  if (const std::string part = rated.blamed(row, column); !part.empty()) text += "\nSlow: " + part;
  if (lacked_peer_access(rated, row, column)) text += "\nNo peer access";
  if (!cell.detail.empty()) text += "\n" + printable(cell.detail);
  return text;
}

}  // namespace gputopo
