#include "formats/nccl_log/reader.hpp"
#include "promises.hpp"
#include "render/verdict.hpp"

namespace gputopo::fuzz {
namespace {

Verdict verdict_on(const std::vector<JobLog>& logs, const std::optional<Topology>& node = {}) {
  CheckedJobs checked = check_jobs(logs, node);
  return {.findings = std::move(checked.findings), .jobs = std::move(checked.jobs)};
}

JobLog read_in_small_pieces(std::string_view input) {
  const std::size_t size = 1 + input.size() % 200;
  NcclLogReader reader("input");
  for (std::size_t at = 0; at < input.size(); at += size) reader.feed(input.substr(at, size));
  return std::move(reader).finish().log.value();
}

}  // namespace

void read_job_log(std::string_view input) {
  static const Topology node = load_topology("dgx1-v100");
  const JobLog log = parse_job_log(input, "input");
  const auto json_of = [](const JobLog& read) { return to_json(verdict_on({read})).dump(); };
  const auto compare_pieces = [&] {
    require(json_of(log) == json_of(read_in_small_pieces(input)), "pieces change nothing");
  };
  const auto show = [&] {
    const std::string text = format_verdict(verdict_on({log}, node), true);
    require(text.find('\x1b') == std::string::npos, "a log's text stays text");
  };
  const auto check_as_two_files = [&] {
    const std::size_t half = input.size() / 2;
    verdict_on({parse_job_log(input.substr(0, half)), parse_job_log(input.substr(half))});
  };
  use_one(input, {compare_pieces, show, check_as_two_files,
                  [&] { require_readable([&] { Json::parse(json_of(log)); }); }});
}

}  // namespace gputopo::fuzz
