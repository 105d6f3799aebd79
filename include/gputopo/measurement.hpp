#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gputopo/topology.hpp"

/// Measured figures, ours or another tool's, in one form.
namespace gputopo {

enum class Unit {
  gbps,  ///< GB/s in one direction, also where both ran at once.
  microseconds,
};

enum class Outcome { missing, measured, failed, hung, wrong_bytes };

struct Cell {
  Outcome outcome = Outcome::missing;
  std::optional<double> value;  ///< The median. Only a measured cell has one.
  std::optional<double> lowest;
  std::optional<double> highest;
  std::optional<bool> peer_access;  ///< Whether this pair had it, if that is known.
  std::string detail;               ///< Why there is no value, or what was unusual.
};

enum class EndKind { gpu, numa, rank };

/// A row or a column.
struct End {
  int index = 0;  ///< The GPU's index, the NUMA node's number, or the rank.
  /// What the source knows of it, by which it is matched to a topology.
  std::string host;
  std::string model;
  std::string uuid;
  std::optional<PciAddress> bus_id;
};

/// One test over all pairs. The row is the source of the data. Between GPUs, the diagonal is a
/// local copy, whose bytes count once though they are read and written.
struct MeasuredMatrix {
  std::string name;
  Unit unit = Unit::gbps;
  std::string method;  ///< `copy-engine`, `kernel`, `memcpy` or `mpi`; empty if unknown.
  std::optional<std::int64_t> bytes;
  bool bidirectional = false;
  std::optional<bool> peer_access;  ///< Whether the test asked for it.
  bool concurrent = false;          ///< Its cells ran at once and may share links or the host.
  /// The diagonal counts a local copy's read and its write, as p2pBandwidthLatencyTest prints it.
  bool diagonal_counts_twice = false;
  EndKind row_kind = EndKind::gpu;
  EndKind column_kind = EndKind::gpu;
  std::vector<End> rows;
  std::vector<End> columns;
  std::vector<std::vector<Cell>> cells;  ///< By row, then column.
};

/// A sweep over message size.
struct Series {
  std::string name;
  Unit unit = Unit::gbps;
  std::vector<std::int64_t> bytes;
  std::vector<std::optional<double>> values;  ///< Beside `bytes`. A collective's is bus bandwidth.
  std::string collective;                     ///< Such as `all-reduce`; empty for one pair.
  std::optional<int> ranks;
  std::optional<int> nodes;
  bool wrong_bytes = false;
  bool from_matrices = false;  ///< It only lines up the result's matrices of each size.
  /// The collectives that its columns allow, where `collective` is `unknown`.
  std::vector<std::string> candidates;
  /// The file's list of ranks may be cut, since no figure confirms `ranks` and `nodes`.
  bool ranks_unconfirmed = false;
};

/// A test in which each GPU in turn exchanges data with all the others at once.
struct Totals {
  std::string name;
  std::vector<int> gpus;
  std::vector<std::optional<double>> values;  ///< Beside `gpus`: GB/s, summed over the peers.
};

/// A host in a run.
struct HostEnd {
  std::string host;
  /// The one NIC or GPU that it used: `mlx5_2`, `0000:9d:00`. Empty for several, or if unknown.
  std::string device;

  auto operator<=>(const HostEnd&) const = default;
};

/// One figure of one test on named hosts: a pair, a single host or a group.
struct HostRun {
  std::string test;           ///< All that runs must share to be compared, other than `bytes`.
  std::vector<HostEnd> ends;  ///< A host each.
  bool one_way = false;       ///< The data went from the first end to the second.
  std::optional<std::int64_t> bytes;  ///< Of its largest messages.
  Unit unit = Unit::gbps;
  Outcome outcome = Outcome::measured;
  std::optional<double> value;  ///< Only a measured run has one.
  std::string source;           ///< Its result's name. host_runs fills it in.
};

enum class TroubleKind {
  wrong_data,  ///< The tool stopped at wrong data, and does not say whose.
  run_failed,  ///< It did not finish.
  unread,      ///< Part of its output could not be read.
  gpu_busy,    ///< Another process was using `gpu`.
};

/// Something about a run that bears on its verdict.
struct Trouble {
  TroubleKind kind = TroubleKind::unread;
  std::string text;
  std::optional<int> gpu;
  std::string host;  ///< The one that reported a failed run, where the log names it.
  std::string nic;   ///< That host's NIC, likewise.
};

struct Measurement {
  std::string name;  ///< The file's, or the machine's.
  std::string tool;
  std::string date;
  std::map<std::string, std::string> software;  ///< Versions, and settings that bear on the result.
  std::optional<Topology> topology;             ///< The machine, where the result holds it.
  std::vector<MeasuredMatrix> matrices;
  std::vector<Series> series;
  std::vector<std::string> notes;
  std::vector<Totals> totals;
  std::vector<Trouble> troubles;  ///< The text of each is among the notes too.
  std::vector<HostRun> runs;      ///< Each sweep on known hosts is among these too.

  /// Adds both the trouble and its note.
  void add_trouble(TroubleKind kind, std::string_view detail,
                   std::optional<int> gpu = std::nullopt);
  bool has_trouble(TroubleKind kind) const;
};

std::string_view name_of(Unit unit);
std::string_view name_of(Outcome outcome);
std::string_view name_of(EndKind kind);
std::string_view name_of(TroubleKind kind);

/// Reads a file, or `-`. The format is told from the content. Throws InputError.
Measurement load_measurement(const std::string& path);
Measurement parse_measurement(std::string_view content, const std::string& name = "text");

/// Our own versioned format, which load_measurement reads back whole.
std::string measurement_text(const Measurement& measurement, Spelling spelling = as_argument);

/// Its runs, and one for each figure of an MPI test's matrices that lies between two hosts.
std::vector<HostRun> host_runs(const Measurement& measurement);

/// What a topology says of one cell.
struct CellPeak {
  /// The path that a plain copy takes, which on NVIDIA is PCIe where no link joins the pair.
  Route route;
  /// That path's peak. A local copy's is half of the memory bandwidth.
  std::optional<Rate> peak;
};

/// Each cell's, by row and then column. Throws InputError if the results are of another machine.
std::vector<std::vector<CellPeak>> cell_peaks(const MeasuredMatrix& matrix,
                                              const Topology& topology);

}  // namespace gputopo
