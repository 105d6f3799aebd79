#include "diagnose/measured/samples.hpp"

#include <fmt/format.h>

#include "base/collections.hpp"
#include "base/median.hpp"
#include "model/measured_ends.hpp"

namespace gputopo::diagnose {
namespace {

// Where a topology of one node stands for several, its numbers repeat and the file's do not.
Endpoint endpoint_of(const End& end, EndKind kind, const Gpu* gpu, bool file_numbers) {
  if (kind == EndKind::numa) {
    return {{.name = end.index < 0 ? "the host" : fmt::format("NUMA {}", end.index)}};
  }
  const std::string model = end.model.empty() && gpu ? gpu->model : end.model;
  if (kind == EndKind::rank && (!gpu || file_numbers)) {
    return {{fmt::format("rank{}", end.index), fmt::format("rank {}", end.index)}, model};
  }
  return {blame_gpu(gpu && !file_numbers ? gpu->index : end.index), model};
}

auto endpoints_of(const std::vector<End>& ends, EndKind kind, const std::vector<const Gpu*>& gpus,
                  bool file_numbers) {
  std::vector<std::shared_ptr<const Endpoint>> endpoints;
  for (int at = 0; at < count_of(ends); ++at) {
    endpoints.push_back(
        std::make_shared<Endpoint>(endpoint_of(ends[at], kind, gpus[at], file_numbers)));
  }
  return endpoints;
}

bool spans_hosts(const MeasuredMatrix& matrix) {
  const auto elsewhere = [&](const End& end) { return on_different_hosts(end, matrix.rows[0]); };
  return std::ranges::any_of(matrix.rows, elsewhere) ||
         std::ranges::any_of(matrix.columns, elsewhere);
}

bool tells_the_path(const Sample& sample, const Route& route, const Gpu* from, const Gpu* to) {
  if (route.steps.empty() && route.kind != PathKind::partition) return false;
  const bool may_be_linked = from && to && from->fabric_unknown && to->fabric_unknown;
  return route.on_fabric() || !may_be_linked || !sample.has_peer_access();
}

double speed_of(const Sample& sample) {
  const double value = sample.cell->value.value_or(0);
  const bool host_only = sample.from->key.empty() && sample.to->key.empty();
  if (sample.local || host_only || sample.cell->outcome != Outcome::measured || value <= 0) {
    return 0;
  }
  return sample.is_latency() ? 1 / value : value;
}

}  // namespace

void add_samples(const MeasuredMatrix& matrix, const Topology* topology,
                 std::vector<Sample>& samples) {
  if (matrix.rows.empty() || matrix.columns.empty()) return;
  MatchedEnds gpus{std::vector<const Gpu*>(matrix.rows.size()),
                   std::vector<const Gpu*>(matrix.columns.size())};
  std::vector<std::vector<CellPeak>> peaks;
  if (topology) {
    gpus = match_ends(matrix, *topology);
    peaks = cell_peaks(matrix, *topology);
  }
  const bool repeated = topology && topology->hosts().size() < 2 && spans_hosts(matrix);
  const auto sources = endpoints_of(matrix.rows, matrix.row_kind, gpus.rows, repeated);
  const auto targets = endpoints_of(matrix.columns, matrix.column_kind, gpus.columns, repeated);
  for (int row = 0; row < count_of(matrix.rows); ++row) {
    const End& from = matrix.rows[row];
    for (int column = 0; column < count_of(matrix.columns); ++column) {
      const End& to = matrix.columns[column];
      Sample sample{&matrix, &matrix.cells.at(row).at(column), sources[row], targets[column]};
      if (sample.cell->outcome == Outcome::missing) continue;
      sample.across_hosts = on_different_hosts(from, to);
      sample.local = sample.from->name == sample.to->name && !sample.across_hosts;
      sample.speed = speed_of(sample);
      if (repeated) sample.node = from.host.empty() ? to.host : from.host;
      if (topology && !sample.local &&
          tells_the_path(sample, peaks[row][column].route, gpus.rows[row], gpus.columns[column])) {
        sample.path = std::move(peaks[row][column]);
      }
      if (sample.across_hosts && !sample.path && is_judged_as_runs(matrix)) sample.speed = 0;
      samples.push_back(std::move(sample));
    }
  }
}

// The tools that do not print their size copy 64 MiB or more by default.
bool can_fill_links(const MeasuredMatrix& matrix) {
  constexpr std::int64_t large_message = 32 << 20;
  return matrix.unit == Unit::gbps && !matrix.concurrent &&
         matrix.bytes.value_or(large_message) >= large_message;
}

double healthy_speed(std::vector<double> speeds) {
  constexpr double tier_depth = 0.65;
  std::sort(speeds.begin(), speeds.end());
  const double top = speeds[speeds.size() - 1 - speeds.size() / 20];
  std::erase_if(speeds, [&](double speed) { return speed < tier_depth * top; });
  return median_of(std::move(speeds));
}

void compare(Sample& sample, double reference, Basis basis, Status at_worst) {
  const double share = sample.speed / reference;
  // A fabric is steady enough to show one link of four missing. Paths through the host are not.
  const double warning_share = sample.on_fabric() && can_fill_links(*sample.matrix) ? 0.8 : 0.65;
  constexpr double latency_share = 0.33;
  Status status = Status::pass;
  if (sample.is_latency()) {
    if (share <= latency_share) status = Status::warn;
  } else if (share <= failing_share) {
    status = sample.matrix->concurrent ? Status::warn : at_worst;
  } else if (share <= warning_share && !sample.matrix->concurrent) {
    status = Status::warn;
  }
  if (sample.status != Status::unchecked && status <= sample.status) return;
  sample.status = status;
  sample.basis = basis;
  sample.reference = reference;
}

}  // namespace gputopo::diagnose
