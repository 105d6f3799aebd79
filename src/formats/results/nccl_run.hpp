#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/results/reading.hpp"

/// One run of nccl-tests, from its printed output or its JSON.
namespace gputopo {

struct SizeRow {
  std::int64_t bytes = 0;
  std::string type;
  std::string reduction;
  std::optional<int> root;
  double microseconds = 0;
  double algbw = 0;
  double busbw = 0;
  bool wrong = false;
  bool cut = false;
};

/// The sizes that the header announces.
struct SizePlan {
  std::uint64_t least = 0;
  std::uint64_t most = 0;
  std::uint64_t step = 0;
  bool multiplies = false;
};

struct NcclRun {
  std::string collective;
  std::map<int, HostEnd> hosts;  ///< By rank, with its GPU's bus id.
  std::optional<SizePlan> plan;
  bool found_wrong_data = false;
  bool ended = false;  ///< Its summary was seen.
  std::vector<SizeRow> rows;
};

/// The collective of a program such as `./build/all_reduce_perf`; empty for another word.
std::string collective_of_program(std::string_view word);
void keep_gpu_model(const std::string& model, Reading& result);

/// Adds a sweep for each type, reduction and root, and a run on its hosts for each whole one.
void add_sweeps(const NcclRun& run, Reading& result);
/// Says how far it came, if it has no summary and lacks the last size of its plan.
std::optional<std::string> shortfall_of(const NcclRun& run);
/// What stands for such a run among the runs on hosts.
HostRun unfinished_run(const NcclRun& run);

}  // namespace gputopo
