#include <fmt/format.h>

#include "base/text.hpp"
#include "formats/results/failures.hpp"
#include "formats/results/host_runs.hpp"
#include "formats/results/printed.hpp"
#include "formats/results/tools.hpp"

namespace gputopo {
namespace {

struct OsuTest {
  std::string name = "osu_bw";
  Unit unit = Unit::gbps;
  double divisor = 1000;  ///< From MB/s.
};

// Takes a title such as `MPI-CUDA Bi-Directional Bandwidth Test v7.5`.
OsuTest osu_test_named(const std::string& title) {
  if (mentions_any(title, {"Bi-Directional", "Bi-directional"})) {
    return {"osu_bibw, each direction", Unit::gbps, 2000};
  }
  const std::string name = "OSU " + title.substr(0, title.find(" Test"));
  if (contains(title, "Latency")) return {name, Unit::microseconds, 1};
  return mentions_any(title, {"Multiple", "Put", "Get"}) ? OsuTest{name} : OsuTest{};
}

}  // namespace

bool looks_like_osu(std::string_view text) {
  return mentions_any(text, {"# OSU ", "# Size"}) && mentions_any(text, {"MB/s", "(us)"});
}

Measurement read_osu(std::string_view text) {
  Reading result("OSU micro-benchmarks");
  OsuTest test;
  bool in_table = false;
  bool starts_run = true;
  const std::vector<PrintedLine> lines = printed_lines(text);
  for (const PrintedLine& line : lines) {
    if (line.has("# OSU ")) {
      test = osu_test_named(line.after("# OSU "));
      if (line.has("Test v")) result.software["OSU"] = line.after("Test v");
      in_table = starts_run = true;
    } else if (line.has("# Size")) {
      if (line.has("(us)") && test.unit == Unit::gbps) test = osu_test_named("Latency");
      in_table = starts_run = true;
    }
    const auto size = parse_unsigned(line.words[0]);
    if (!in_table || !size || *size >> 62 != 0) continue;
    // The tool prints decimals, so a list of whole numbers is other output.
    if (line.words.size() > 2 && is_made_of(line.text, "0123456789 ")) continue;
    const auto value = line.words.size() > 1 ? parse_double(line.words[1]) : std::nullopt;
    if (!value) {
      refuse_unbounded_figures(line);
      if (line.words.size() == 1) result.note(TroubleKind::unread, "a row is cut short");
      continue;
    }
    const auto bytes = static_cast<std::int64_t>(*size);
    if (starts_run || bytes <= result.series.back().bytes.back()) {
      result.count_table();
      result.series.push_back({test.name, test.unit});
    }
    starts_run = false;
    Series& series = result.series.back();
    const bool wrong = contains(lower(line.text), "fail");
    if (wrong) result.note(fmt::format("validation failed at {} bytes", bytes));
    series.wrong_bytes = series.wrong_bytes || wrong;
    series.bytes.push_back(bytes);
    series.values.emplace_back();
    if (*value != 0 && !wrong) series.values.back() = *value / test.divisor;
  }
  for (const Series& sweep : result.series) {
    // A latency at the largest sizes is a bandwidth, and the other tests take more than two ranks.
    if (!sweep.name.starts_with("osu_b")) continue;
    result.runs.push_back(run_of_sweep(sweep, sweep.name, unnamed_pair()));
    result.runs.back().one_way = sweep.name == OsuTest().name;
  }
  note_failures(lines, {{"Fatal error in ", "*** An error occurred in MPI_"}}, result);
  return finished(std::move(result), "its table of sizes");
}

}  // namespace gputopo
