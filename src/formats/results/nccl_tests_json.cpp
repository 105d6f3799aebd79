// What nccl-tests writes with -J.

#include <fmt/format.h>

#include "base/text.hpp"
#include "formats/results/embedded_json.hpp"
#include "formats/results/nccl_run.hpp"
#include "formats/results/printed.hpp"
#include "formats/results/tools.hpp"
#include "gputopo/limits.hpp"

namespace gputopo {
namespace {

std::int64_t json_count(const JsonField& field, std::int64_t most) {
  const std::int64_t count = field ? field.wide_integer() : 0;
  if (count < 0 || count > most) field.fail(fmt::format("must be from 0 to {}", most));
  return count;
}

// The tool lists only the first rank of each process.
void read_json_ranks(const JsonField& config, NcclRun& run, Reading& result) {
  const std::int64_t in_process =
      json_count(config["nthreads"], limits::gpus) * json_count(config["ngpus"], limits::gpus);
  bool only_first = in_process > 1 && in_process <= limits::gpus;
  for (const JsonField& device : config["devices"].items()) {
    const auto rank = static_cast<int>(json_count(device["rank"], limits::ranks - limits::gpus));
    run.hosts[rank] = {device["hostname"].text_or_empty(),
                       lower(device["device_hex"].text_or_empty())};
    only_first = only_first && rank % in_process == 0;
    if (device["device_info"]) keep_gpu_model(device["device_info"].text(), result);
  }
  if (!only_first) return;
  for (const auto& [first, host] : std::map(run.hosts)) {
    for (int next = 1; next < in_process; ++next) run.hosts[first + next] = host;
  }
}

// Nothing for the size at which a run gave up.
std::optional<SizeRow> json_size_row(const JsonField& entry) {
  const JsonField timed = entry["out_of_place"].or_else(entry["in_place"]);
  if (!timed) return std::nullopt;
  SizeRow row{json_count(entry["size"], largest_message), entry["type"].text(),
              entry["redop"].text_or_empty()};
  const JsonField root = entry["root"];
  row.root = root.is_text() ? parse_int(root.text()) : root.optional_integer();
  row.microseconds = timed["time"].or_else(timed["cpu_time"]).number();
  row.algbw = timed["alg_bw"].number();
  row.busbw = timed["bus_bw"].number();
  for (const char* half : {"out_of_place", "in_place"}) {
    if (entry[half] && entry[half]["nwrong"]) row.wrong |= entry[half]["nwrong"].number() > 0;
  }
  return row;
}

void add_nccl_document(const JsonField& document, Reading& result) {
  NcclRun run;
  const auto args = document["args"].items();
  if (!args.empty()) run.collective = collective_of_program(args.front().text());
  const int version = document["nccl_version"].integer();
  result.software["NCCL"] =
      fmt::format("{}.{}.{}", version / 10000, version / 100 % 100, version % 100);
  run.plan.emplace();
  if (const JsonField config = document["config"]) {
    read_json_ranks(config, run, result);
    const auto size = [&](const JsonField& field) {
      return static_cast<std::uint64_t>(json_count(field, largest_message));
    };
    run.plan = {size(config["minimum_bytes"]), size(config["maximum_bytes"]),
                size(config["step_factor"].or_else(config["step_bytes"])),
                static_cast<bool>(config["step_factor"])};
  }
  for (const JsonField& entry : document["results"].items()) {
    const auto row = json_size_row(entry);
    if (row && row->bytes > 0) run.rows.push_back(*row);
  }
  if (const JsonField summary = document["out_of_bounds"]) {
    run.ended = true;
    run.found_wrong_data = summary["count"].wide_integer() != 0;
  }
  add_sweeps(run, result);
  if (const auto text = shortfall_of(run)) {
    result.note(TroubleKind::run_failed, *text);
    result.runs.push_back(unfinished_run(run));
  }
}

}  // namespace

bool looks_like_nccl_tests_json(std::string_view text) {
  return contains(text, "\"args\"") && (contains(text, "\"nccl_version\"") ||
                                        (contains(text, "\"env\"") && contains(text, "_perf\"")));
}

Measurement read_nccl_tests_json(std::string_view text) {
  Reading result("nccl-tests");
  std::size_t done = 0;
  while (const auto found = next_json(text, "\"args\"", done)) {
    // The tool writes as it goes, so a run that is killed leaves the document open.
    if (!found->closed) {
      result.note(TroubleKind::run_failed, "its JSON stops before the end of the run");
      break;
    }
    const Json document = found->parse();
    add_nccl_document(JsonField(document), result);
  }
  return finished(std::move(result), "a run that has results");
}

}  // namespace gputopo
