// ib_write_bw, and perftest's other tests of bandwidth.

#include <fmt/format.h>

#include <utility>

#include "base/median.hpp"
#include "base/text.hpp"
#include "formats/results/failures.hpp"
#include "formats/results/host_runs.hpp"
#include "formats/results/printed.hpp"
#include "formats/results/tools.hpp"

namespace gputopo {
namespace {

const std::vector<std::string_view> perftest_errors{
    "Completion with error at ",        "Failed to complete run_iter",
    "Unable to find the Infiniband",    "Unable to init the socket connection",
    "Unable to Connect the HCA",        "Failed to exchange data between server and clients",
    "Couldn't get context for the dev", "Couldn't create IB resources"};

/// What the lines above a table say of it.
struct PerftestHeader {
  std::string program = "ib_write_bw";
  bool both_ways = false;
  std::string device;
  std::string queue_pairs;
  std::optional<int> gpu;
  int title_line = 0;
};

struct PerftestColumn {
  std::size_t position = 0;  ///< Of the average in a row.
  double gbps = 0;           ///< In one of its unit.
};

std::string setting_in(const PrintedLine& line, std::string_view key) {
  const std::string rest = line.after(key);
  return rest.substr(0, rest.find_first_of(" ,"));
}

// Its MB/sec has always been 2^20 bytes, and later releases spell it MiB/sec.
PerftestColumn average_column(const PrintedLine& line) {
  const std::string rest = line.after("BW average[");
  const std::string unit = rest.substr(0, rest.find(']'));
  if (unit != "Gb/sec" && unit != "MB/sec" && unit != "MiB/sec") {
    throw InputError(fmt::format("line {}: the unit {} is not one that perftest prints",
                                 line.number, in_quotes(unit)));
  }
  return {line.has("#sl") ? 4U : 3U, unit == "Gb/sec" ? 0.125 : 0x1p20 / 1e9};
}

class PerftestLog {
 public:
  explicit PerftestLog(Reading& result) : result_(result) {}

  void read(const PrintedLine& line) {
    if (line.has("BW average[")) {
      close_table();
      column_ = average_column(line);
    } else if (column_ && parse_unsigned(line.words[0])) {
      read_row(line, *column_);
    } else {
      read_header(line);
    }
  }

  void finish() {
    close_table();
    close_header();
  }

 private:
  void read_header(const PrintedLine& line) {
    if (line.has("BW Test")) {
      finish();
      column_.reset();
      header_ = {.gpu = std::exchange(picked_gpu_, std::nullopt), .title_line = line.number};
      if (line.has("RDMA_Read")) header_.program = "ib_read_bw";
      if (line.has("Send")) header_.program = "ib_send_bw";
      if (line.has("Atomic")) header_.program = "ib_atomic_bw";
      header_.both_ways = line.has("Bidirectional");
      result_.tool = header_.program;
    }
    for (const std::string_view mark : {"Picking device No. ", "Using ROCm Device with ID: "}) {
      if (line.has(mark)) picked_gpu_ = parse_int(setting_in(line, mark));
    }
    if (line.has("Device : ")) header_.device = setting_in(line, "Device : ");
    if (line.has("Number of qps : ")) header_.queue_pairs = setting_in(line, "Number of qps : ");
  }

  // A row ends with the rate of messages, so one that lacks it may have lost digits.
  void read_row(const PrintedLine& line, PerftestColumn column) {
    const std::uint64_t size = parse_unsigned(line.words[0]).value_or(0);
    const bool is_whole = line.words.size() > column.position + 1 && size >> 62 == 0;
    const auto average = is_whole ? parse_double(line.words[column.position]) : std::nullopt;
    if (!average) {
      refuse_unbounded_figures(line);
      return result_.note(TroubleKind::unread, "a row is cut short, wrapped or broken");
    }
    sizes_[static_cast<std::int64_t>(size)].push_back(*average * column.gbps /
                                                      (header_.both_ways ? 2 : 1));
  }

  // The test names the GPU, since over one NIC some GPUs are slower than others by design.
  std::string test_name() const {
    std::string name = header_.program;
    if (header_.both_ways) name += ", each direction";
    if (const int pairs = parse_int(header_.queue_pairs).value_or(1); pairs > 1)
      name += fmt::format(", {} queue pairs", pairs);
    if (header_.gpu) name += fmt::format(", memory of GPU {}", *header_.gpu);
    return name;
  }

  void add_run(const Series& sweep) {
    result_.runs.push_back(run_of_sweep(sweep, test_name(), unnamed_pair(header_.device)));
    result_.runs.back().one_way = !header_.both_ways;
    header_.title_line = 0;
  }

  // --run_infinitely prints one size again and again.
  void close_table() {
    if (sizes_.empty()) return;
    result_.count_table();
    Series sweep{test_name()};
    for (auto& [bytes, values] : std::exchange(sizes_, {})) {
      sweep.bytes.push_back(bytes);
      sweep.values.emplace_back(median_of(std::move(values)));
    }
    add_run(sweep);
    if (!header_.device.empty()) {
      sweep.name += ", " + header_.device;
      result_.software["device"] = header_.device;
    }
    result_.series.push_back(std::move(sweep));
  }

  void close_header() {
    if (header_.title_line == 0) return;
    result_.count_table();
    result_.note(TroubleKind::run_failed, fmt::format("{} has a header at line {}, but no row",
                                                      header_.program, header_.title_line));
    add_run({});
  }

  Reading& result_;
  PerftestHeader header_;
  std::optional<int> picked_gpu_;  // It is printed above the title.
  std::optional<PerftestColumn> column_;
  std::map<std::int64_t, std::vector<double>> sizes_;
};

}  // namespace

bool looks_like_perftest(std::string_view text) {
  return mentions_any(text, {"BW average[", " BW Test"}) ||
         std::ranges::any_of(perftest_errors, [&](auto mark) { return contains(text, mark); });
}

Measurement read_perftest(std::string_view text) {
  Reading result("ib_write_bw");
  PerftestLog log(result);
  const std::vector<PrintedLine> lines = printed_lines(text);
  for (const PrintedLine& line : lines) log.read(line);
  log.finish();
  note_failures(lines, {perftest_errors}, result);
  return finished(std::move(result), "its table of sizes");
}

}  // namespace gputopo
