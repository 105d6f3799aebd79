#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gputopo/check.hpp"

/// What NCCL or RCCL wrote into a job's log under NCCL_DEBUG=INFO. Empty text means unknown.
namespace gputopo {

namespace limits {
inline constexpr int logged_processes = 1 << 18;
/// A file with no line of NCCL so far is no job's log. This also ends an endless pipe.
inline constexpr std::size_t bytes_before_job_log = std::size_t{1} << 30;
}  // namespace limits

enum class Carrier { peer, shared_memory, network, collnet };

/// One kind of connection that a process made.
struct LoggedPath {
  Carrier carrier = Carrier::peer;
  std::string network;  ///< `IB`, `Socket`, or a plugin's name.
  bool sends = false;
  std::optional<bool> gdr;  ///< Whether the NIC reaches GPU memory. Unknown where a line is cut.
  /// NCCL's label of the process's GPU, and over shared memory of the other: an index or a bus id.
  std::string gpu, peer_gpu;
  bool repeated = false;  ///< More than one line shows it.

  /// `P2P`, `SHM`, `NET/IB` or `COLLNET/SHARP`.
  std::string transport() const;
};

struct LoggedGpu {
  int index = 0;  ///< The driver's.
  PciAddress bus_id;
  bool operator==(const LoggedGpu&) const = default;
};

struct LoggedSetting {
  std::string name, value;
  auto operator<=>(const LoggedSetting&) const = default;
};

struct LoggedError {
  std::string source;
  std::int64_t line = 0;
  std::string text;
  std::string host, nic;
  std::string peer;  ///< The other end's address, or in a JobFacts its host where that is known.
  std::string time;  ///< As `2025-01-31 23:59:59`.
  bool of_hardware = false;  ///< A GPU of that host reported it.
  bool echo = false;         ///< It only tells that another process went away.
};

struct LoggedProcess {
  std::string host;
  int pid = 0;
  std::string version;
  std::string address;     ///< Where the other processes reach it.
  int world = 0;           ///< The size of its largest communicator.
  std::vector<int> ranks;  ///< In that communicator.
  std::vector<LoggedGpu> gpus;
  std::string network;                           ///< The one that it chose at its start.
  bool plugin_on_tcp = false;                    ///< Libfabric fell back to sockets.
  std::optional<std::vector<std::string>> nics;  ///< The RDMA ports that it found.
  std::optional<bool> nics_reach_gpus;           ///< One of them can do GPUDirect RDMA.
  std::optional<bool> has_peer_access;           ///< Between all GPUs of its host, says the driver.
  std::vector<LoggedSetting> settings;
  std::vector<LoggedPath> paths;
  std::vector<LoggedError> errors;  ///< Its first, and after an echo the first that is none.
};

/// One file, which may hold a part of a job.
struct JobLog {
  std::string source;
  std::vector<LoggedProcess> processes;
  std::string version;                       ///< From a line that names no process.
  int nodes = 0;                             ///< The most that a communicator spans.
  std::vector<std::uint64_t> communicators;  ///< Their ids, which all of their ranks print.
  std::optional<LoggedError> fatal;  ///< The first line that shows that a collective failed.
  bool garbled = false;              ///< Some lines overwrote others.
  bool beside_result = false;        ///< The file holds a benchmark's result too.
};

/// The facts of one job, from all of its files.
struct JobFacts {
  std::string name;  ///< The source of its findings.
  std::vector<std::string> sources;
  std::string version;  ///< The commonest.
  std::optional<int> ranks;
  std::vector<std::string> hosts;  ///< Those that wrote to the log.
  std::vector<std::string> transports;
  std::optional<bool> gdr;  ///< Whether all network traffic uses GPUDirect RDMA.
  std::vector<std::string> nics;
  std::vector<LoggedSetting> settings;
  std::optional<LoggedError> error;  ///< The first.
};

struct CheckedJobs {
  std::vector<JobFacts> jobs;
  std::vector<Finding> findings;
};

/// Reads a file of any size, or `-`. Throws InputError if it holds no line of NCCL.
JobLog load_job_log(const std::string& path);
/// The same for content in memory.
JobLog parse_job_log(std::string_view content, const std::string& name = "text");

/// Sorts the logs into jobs, and judges each. `node` is what their hosts are like.
CheckedJobs check_jobs(const std::vector<JobLog>& logs,
                       const std::optional<Topology>& node = std::nullopt);

}  // namespace gputopo
