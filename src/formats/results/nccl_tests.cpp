// The printed output of nccl-tests and rccl-tests.

#include <algorithm>

#include "base/collections.hpp"
#include "base/text.hpp"
#include "formats/results/failures.hpp"
#include "formats/results/nccl_run.hpp"
#include "formats/results/printed.hpp"
#include "formats/results/tools.hpp"
#include "gputopo/limits.hpp"

namespace gputopo {
namespace {

/// What the headings say of the rows.
struct NcclLayout {
  bool seen = false;
  std::optional<bool> has_root;
  bool counts_wrong = true;  ///< Old versions print the largest rounding error there.
  bool has_in_place = false;
  std::optional<std::size_t> half;  ///< The columns from one time to the next.
};

bool starts_size_row(const PrintedLine& line) {
  return line.words.size() > 1 && parse_unsigned(line.words[0]) && parse_unsigned(line.words[1]);
}

// A time has decimals, unless it has five digits or more.
bool looks_like_root(std::span<const std::string> rest) {
  const auto number = parse_int(rest[0]);
  return number && (rest.size() % 4 == 1 || (*number < 10'000 && contains(rest[1], ".")));
}

// size count type [redop] [root], then time, algbw, busbw and errors and any further
// columns: out of place, and in place.
std::optional<SizeRow> size_row(const PrintedLine& line, const NcclLayout& layout) {
  const auto& words = line.words;
  const auto bytes = parse_unsigned(words[0]).value_or(0);
  if (words.size() < 7 || bytes >> 62 != 0 || parse_double(words[2])) return std::nullopt;
  SizeRow row{static_cast<std::int64_t>(bytes), words[2]};
  std::size_t at = 3;
  if (!parse_double(words[at])) row.reduction = words[at++];
  if (words[at] == "-1" ||
      layout.has_root.value_or(looks_like_root(std::span(words).subspan(at)))) {
    row.root = parse_int(words[at++]);
  }
  if (words.size() < at + 4) return std::nullopt;
  const auto time = parse_double(words[at]);
  const auto algbw = parse_double(words[at + 1]);
  const auto busbw = parse_double(words[at + 2]);
  if (!time || !algbw || !busbw) return std::nullopt;
  row.microseconds = *time;
  row.algbw = *algbw;
  row.busbw = *busbw;
  const std::size_t half = layout.half.value_or(words.size() >= at + 16 ? 8 : 4);
  row.cut = layout.has_in_place && words.size() < at + half + 4;
  for (const std::size_t errors : {at + 3, at + half + 3}) {
    if (errors >= words.size()) break;
    // Decimals make it a rate, so the columns are not where they seem.
    if (contains(words[errors], ".") && !contains(words[errors], "e")) return std::nullopt;
    const bool counted_wrong = layout.counts_wrong && !contains(words[errors], "e-") &&
                               parse_double(words[errors]).value_or(0) >= 1;
    row.wrong = row.wrong || counted_wrong || words[errors].ends_with('*');
  }
  return row;
}

std::string first_word_after(const PrintedLine& line, std::string_view mark) {
  const std::string rest = line.after(mark);
  return rest.substr(0, rest.find(' '));
}

// `nThread 1 nGpus 1 minBytes 8 maxBytes 1024 step: 2(factor)`. A cut line plans no last size.
SizePlan size_plan(const PrintedLine& line) {
  const std::string step = first_word_after(line, "step: ");
  if (!step.ends_with(')')) return {};
  return {parse_unsigned(first_word_after(line, "minBytes ")).value_or(0),
          parse_unsigned(first_word_after(line, "maxBytes ")).value_or(0),
          parse_unsigned(step.substr(0, step.find('('))).value_or(0), contains(step, "factor")};
}

// A wrapped header comes in pieces.
void read_headings(const PrintedLine& line, NcclLayout& layout) {
  layout.seen = true;
  if (has(line.words, "size")) layout.has_root = has(line.words, "root");
  if (line.has("error")) layout.counts_wrong = false;
  const auto first = std::ranges::find(line.words, "busbw");
  if (first == line.words.end()) return;
  const auto second = std::find(first + 1, line.words.end(), "busbw");
  if (second == line.words.end()) return;
  layout.has_in_place = true;
  layout.half = second - first;
}

class NcclLog {
 public:
  explicit NcclLog(Reading& result) : result_(result) {}

  void read_row(const PrintedLine& line) {
    const auto row = size_row(line, layout_);
    if (!row) {
      const bool typed = line.words.size() > 2 && !parse_double(line.words[2]);
      if (run_.ended || !(layout_.seen || !run_.rows.empty() || typed)) return;
      refuse_unbounded_figures(line);
      result_.note(TroubleKind::unread, "a row is cut short, wrapped or broken by other output");
    } else if (row->bytes > 0) {
      if (row->cut) {
        result_.note(TroubleKind::unread,
                     "a row lacks its in-place columns, with their count of wrong data");
      }
      run_.rows.push_back(*row);
    } else {
      result_.note("rows of 0 bytes are left out");
    }
  }

  void read_other(const PrintedLine& line) {
    const std::string named = command_in(line);
    const bool lists_rank = line.has("Rank ") && line.has(" Pid ") && line.has(" on ");
    const bool names_columns = line.has("algbw") && line.has("busbw");
    const bool announces = line.has("nThread ");
    const bool starts = line.has("test starting") || announces;
    const bool opens = starts || lists_rank || names_columns || !named.empty();
    const bool past_header = !run_.rows.empty() || run_.ended;
    if ((opens && past_header) || (starts && run_.plan)) close_run();
    if (!named.empty()) run_.collective = named;
    if (announces) {
      run_.plan = size_plan(line);
      ++unended_;
    }
    if (const auto most = parse_unsigned(first_word_after(line, "Reducing maxBytes to "))) {
      if (run_.plan) run_.plan->most = *most;
    }
    if (names_columns) read_headings(line, layout_);
    if (line.has("out-of-place")) layout_.has_in_place = true;
    if (lists_rank) read_rank(line);
    if (line.has("Out of bounds values") || line.has("Avg bus bandwidth")) read_summary(line);
    read_versions(line);
  }

  void finish() {
    close_run();
    // Runs that share a log break into each other, but then each still has its summary.
    if (unended_ <= 0) return;
    for (auto& [text, run] : shortfalls_) {
      result_.note(TroubleKind::run_failed, text);
      result_.runs.push_back(std::move(run));
    }
  }

 private:
  // Logs name the program in the middle of a table too.
  static std::string command_in(const PrintedLine& line) {
    if (!line.has("_perf") || mentions_any(line.text, {"concluded", "NCCL ", "_perf:", "_perf["})) {
      return {};
    }
    for (const std::string& word : line.words) {
      if (std::string name = collective_of_program(word); !name.empty()) return name;
    }
    return {};
  }

  // `Rank 0 Pid 7 on node device 0 [0x07] NVIDIA H100`
  void read_rank(const PrintedLine& line) {
    const auto rank = parse_int(first_word_after(line, "Rank "));
    if (!rank || *rank < 0 || *rank >= limits::ranks) return;
    HostEnd& end = run_.hosts[*rank] = {first_word_after(line, " on ")};
    const std::string device = line.after(" device ");
    const auto opens = device.find('['), closes = device.find("] ");
    if (closes == std::string::npos) return;
    if (opens < closes) end.device = lower(device.substr(opens + 1, closes - opens - 1));
    keep_gpu_model(device.substr(closes + 2), result_);
  }

  void read_summary(const PrintedLine& line) {
    const bool counts_wrong = line.has("Out of bounds values");
    if (counts_wrong && line.has("FAILED")) run_.found_wrong_data = true;
    if (counts_wrong || !run_.ended) --unended_;
    run_.ended = true;
  }

  void read_versions(const PrintedLine& line) {
    if (line.has("rccl-tests")) result_.tool = "rccl-tests";
    for (const auto& [mark, name] : {std::pair{"NCCL version ", "NCCL"},
                                     {"RCCL version : ", "RCCL"},
                                     {"nccl-tests version ", "nccl-tests"},
                                     {"rccl-tests: Version ", "rccl-tests"}}) {
      if (line.has(mark)) result_.software[name] = first_word_after(line, mark);
    }
  }

  void close_run() {
    add_sweeps(run_, result_);
    if (auto text = shortfall_of(run_))
      shortfalls_.emplace_back(std::move(*text), unfinished_run(run_));
    run_ = {};
    layout_ = {};
  }

  Reading& result_;
  NcclRun run_;
  NcclLayout layout_;
  int unended_ = 0;
  std::vector<std::pair<std::string, HostRun>> shortfalls_;
};

}  // namespace

bool looks_like_nccl_tests(std::string_view text) {
  return (contains(text, "algbw") && contains(text, "busbw")) ||
         mentions_any(text, {"Avg bus bandwidth", "# nThread ", "Test NCCL failure",
                             "Test CUDA failure", "Test HIP failure"});
}

Measurement read_nccl_tests(std::string_view text) {
  Reading result("nccl-tests");
  NcclLog log(result);
  const std::vector<PrintedLine> lines = printed_lines(text);
  for (const PrintedLine& line : lines)
    starts_size_row(line) ? log.read_row(line) : log.read_other(line);
  log.finish();
  note_failures(lines,
                {{"Test NCCL failure", "Test CUDA failure", "Test HIP failure", "Test failure ",
                  "Test timeout ("},
                 {"nThread ", "test starting", "algbw"},
                 {"Avg bus bandwidth"}},
                result);
  return finished(std::move(result), "its table of sizes");
}

}  // namespace gputopo
