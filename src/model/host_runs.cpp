#include <fmt/format.h>

#include "base/collections.hpp"
#include "gputopo/measurement.hpp"
#include "model/measured_ends.hpp"

namespace gputopo {
namespace {

// Ranks in host memory have no device, but may each have a NIC of their own.
std::vector<HostEnd> host_ends_of(const std::vector<End>& ranks) {
  std::map<std::string_view, int> on_host, seen;
  for (const End& rank : ranks) ++on_host[rank.host];
  std::vector<HostEnd> ends;
  for (const End& rank : ranks) {
    HostEnd& end = ends.emplace_back(HostEnd{rank.host});
    if (rank.bus_id) {
      end.device = rank.bus_id->str();
    } else if (on_host[rank.host] > 1) {
      end.device = fmt::format("local rank {}", seen[rank.host]++);
    }
  }
  return ends;
}

void add_runs_of(const MeasuredMatrix& matrix, const std::string& test,
                 std::vector<HostRun>& runs) {
  const auto sources = host_ends_of(matrix.rows), targets = host_ends_of(matrix.columns);
  for (int row = 0; row < count_of(sources); ++row) {
    for (int column = 0; column < count_of(targets); ++column) {
      const Cell& cell = matrix.cells.at(row).at(column);
      if (cell.outcome != Outcome::measured ||
          !on_different_hosts(matrix.rows[row], matrix.columns[column]))
        continue;
      runs.push_back({test,
                      {sources[row], targets[column]},
                      !matrix.bidirectional,
                      matrix.bytes,
                      matrix.unit,
                      cell.outcome,
                      cell.value});
    }
  }
}

}  // namespace

bool is_judged_as_runs(const MeasuredMatrix& matrix) { return matrix.method == "mpi"; }

std::vector<HostRun> host_runs(const Measurement& measurement) {
  std::vector<HostRun> runs = measurement.runs;
  const auto buffers = measurement.software.find("buffers");
  const std::string where =
      buffers == measurement.software.end() ? "" : ", " + buffers->second + " buffers";
  for (const MeasuredMatrix& matrix : measurement.matrices) {
    if (is_judged_as_runs(matrix)) add_runs_of(matrix, matrix.name + where, runs);
  }
  for (HostRun& run : runs) run.source = measurement.name;
  return runs;
}

}  // namespace gputopo
