#include <fmt/format.h>

#include <algorithm>

#include "base/collections.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "formats/results/embedded_json.hpp"
#include "formats/results/failures.hpp"
#include "formats/results/printed.hpp"
#include "formats/results/tools.hpp"
#include "gputopo/error.hpp"

namespace gputopo {
namespace {

constexpr std::string_view wrong_pattern = "Invalid value when checking the pattern";

/// The test's name decides, since several titles have the wrong arrow or method. An excerpt may
/// have only the title.
struct NvTest {
  std::string name;
  std::string title;

  bool says(std::string_view in_name, std::string_view in_title) const {
    return name.empty() ? contains(title, in_title) : contains(name, in_name);
  }
  bool latency() const { return contains(title, "(ns)") || contains(name, "latency"); }
  bool with_host() const { return says("host", "CPU"); }
  bool local() const { return says("device_local", "local"); }
  bool total() const {
    return mentions_any(name, {"to_one", "one_to_all", "broadcast", "bisect", "allreduce"}) ||
           mentions_any(title, {"All G", "total bandwidth"});
  }
  bool total_for_each_gpu() const {
    return name.empty() ? contains(title, "All G") : mentions_any(name, {"to_one", "one_to_all"});
  }
  bool square() const { return !with_host() && !local() && !total(); }
  std::string label() const { return name.empty() ? title : name; }
};

// Takes `NVIDIA H100 (00000000:01:00)`.
End nvbandwidth_gpu(int index, std::string_view description) {
  End gpu{index};
  const auto open = description.rfind('(');
  if (open != std::string_view::npos && description.ends_with(')')) {
    const std::string address(description.substr(open + 1, description.size() - open - 2));
    gpu.bus_id = PciAddress::parse(address + ".0");
  }
  gpu.model = trim(gpu.bus_id ? description.substr(0, open) : description);
  if (gpu.model.ends_with(':')) gpu.model.pop_back();
  return gpu;
}

void add_totals(const MeasuredMatrix& table, Reading& result) {
  Totals totals{table.name};
  for (const End& gpu : table.columns) totals.gpus.push_back(gpu.index);
  for (const Cell& cell : table.cells[0]) totals.values.push_back(cell.value);
  result.totals.push_back(std::move(totals));
}

void note_totals(const MeasuredMatrix& table, Reading& result) {
  std::vector<std::string> figures;
  for (const Cell& cell : table.cells[0]) figures.push_back(cell.value ? figure(*cell.value) : "-");
  result.note(fmt::format("{} is not drawn, since its figures are not of pairs: {} GB/s",
                          table.name, join(figures, ", ")));
}

void spread_on_diagonal(MeasuredMatrix& table) {
  const std::vector<Cell> row = table.cells[0];
  table.rows = table.columns;
  table.cells.resize(row.size());
  for (std::size_t gpu = 0; gpu < row.size(); ++gpu) {
    table.cells[gpu].assign(row.size(), Cell{});
    table.cells[gpu][gpu] = row[gpu];
  }
}

void orient_peer_table(MeasuredMatrix& table, const NvTest& test) {
  table.peer_access = true;
  // Newer versions print each direction and their total. In the first, the column sends.
  const bool first_of_three = mentions_any(test.title, {"Read1", "Write1"});
  if (first_of_three || test.says("read", "(row) -> ")) transpose(table);
  const bool summed = table.bidirectional && table.method == "kernel" && !first_of_three;
  if (summed) scale_cells(table, 0.5);
}

void add_nv_table(MeasuredMatrix table, const NvTest& test, const std::vector<End>& gpus,
                  Reading& result) {
  if (test.total_for_each_gpu()) return add_totals(table, result);
  if (test.total()) return note_totals(table, result);
  if (test.says("_sm", " SM ")) table.method = "kernel";
  if (test.says("_ce", " CE ") || test.name == "device_local_copy") table.method = "copy-engine";
  table.bidirectional = !test.latency() && test.says("bidirectional", "<->");
  table.concurrent = mentions_any(test.name, {"all_to_host", "host_to_all"});
  if (test.latency()) {
    table.unit = Unit::microseconds;
    scale_cells(table, 1e-3);
  }
  if (test.with_host()) {
    table.row_kind = EndKind::numa;
    if (test.says("to_host", "(row) <- ")) transpose(table);
    result.note("host 0 stands for the memory nearest to each GPU, whichever node that is");
  } else if (test.local()) {
    result.count_cells(table.columns.size(), table.columns.size());
    spread_on_diagonal(table);
  } else {
    orient_peer_table(table, test);
  }
  describe_gpus(table, gpus);
  result.matrices.push_back(std::move(table));
}

// `Device 0: NAME (ADDRESS)`, or across nodes `Process 4 (HOST): device 0: NAME (ADDRESS)`.
std::optional<End> nvbandwidth_device(const PrintedLine& line) {
  const auto& words = line.words;
  if (words.size() > 5 && words[0] == "Process" && words[2].ends_with("):")) {
    const auto rank = parse_int(words[1]);
    if (!rank) return std::nullopt;
    End gpu = nvbandwidth_gpu(*rank, line.after(words[3] + " " + words[4]));
    gpu.host = words[2].substr(1, words[2].size() - 3);
    return gpu;
  }
  if (words.size() < 3 || words[0] != "Device" || !words[1].ends_with(':')) return std::nullopt;
  const auto index = parse_int(words[1].substr(0, words[1].size() - 1));
  if (!index) return std::nullopt;
  return nvbandwidth_gpu(*index, line.after(":"));
}

void read_nvbandwidth_version(const PrintedLine& line, Reading& result) {
  for (const auto& [mark, name] : {std::pair{"nvbandwidth Version", "nvbandwidth"},
                                   {"CUDA Runtime Version", "CUDA runtime"},
                                   {"CUDA Driver Version", "CUDA driver"},
                                   {"Driver Version", "driver"}}) {
    if (line.text.starts_with(mark)) result.software[name] = line.after(":");
  }
}

std::vector<Cell> json_cells(const JsonField& row) {
  std::vector<Cell> cells;
  for (const JsonField& field : row.items()) {
    const auto cell = printed_cell(!field            ? "N/A"
                                   : field.is_text() ? field.text()
                                                     : fmt::format("{}", field.number()));
    if (!cell) field.fail("must be a figure or N/A");
    cells.push_back(*cell);
  }
  return cells;
}

void add_json_test(const JsonField& entry, const std::vector<End>& gpus, Reading& result) {
  NvTest test{entry["name"].text(), entry["bandwidth_description"].text_or_empty()};
  const std::string status = entry["status"].text_or_empty();
  if (status != "Passed" && status != "Waived" && !status.empty()) {
    result.note(TroubleKind::run_failed,
                fmt::format("{} ended with the status {}", test.name, status));
  }
  const JsonField matrix = entry["bandwidth_matrix"];
  MeasuredMatrix table{test.name};
  for (const JsonField& row : matrix.items()) table.cells.push_back(json_cells(row));
  if (table.cells.empty()) return;
  const int width = count_of(table.cells[0]);
  const int height = test.square() ? width : 1;
  const bool even =
      std::ranges::all_of(table.cells, [&](auto& row) { return count_of(row) == width; });
  if (!even || width == 0 || count_of(table.cells) < height) {
    matrix.fail("must have a cell for each GPU in every row, and a row for each source");
  }
  // The title is that of the last of three appended matrices.
  if (count_of(table.cells) == 3 * height) test.title = "Read1";
  result.count_table();
  result.count_cells(height, width);
  table.cells.resize(height);
  for (int index = 0; index < width; ++index) table.columns.push_back({index});
  table.rows.assign(table.columns.begin(), table.columns.begin() + height);
  add_nv_table(std::move(table), test, gpus, result);
}

void add_json_run(const JsonField& run, Reading& result) {
  for (const auto& [key, name] : {std::pair{"version", "nvbandwidth"},
                                  {"CUDA Runtime Version", "CUDA runtime"},
                                  {"Driver Version", "driver"}}) {
    const JsonField field = run[key];
    if (!field) continue;
    result.software[name] = field.is_text() ? field.text() : std::to_string(field.integer());
  }
  if (run["error"].is_text()) {
    const std::string error = run["error"].text();
    result.note(contains(error, wrong_pattern) ? TroubleKind::wrong_data : TroubleKind::run_failed,
                "it reports: " + error);
  }
  std::vector<End> gpus;
  for (const JsonField& device : run["GPU Device list"].items()) {
    const std::string_view text = device.text();
    const auto colon = text.find(':');
    if (const auto index = parse_int(text.substr(0, colon))) {
      list_gpu(gpus, nvbandwidth_gpu(*index, trim(text.substr(colon + 1))));
    }
  }
  for (const JsonField& entry : run["testcases"].items()) add_json_test(entry, gpus, result);
}

}  // namespace

bool looks_like_nvbandwidth_json(std::string_view text) {
  return contains(text, "\"nvbandwidth\"") &&
         mentions_any(text, {"\"testcases\"", "\"git_version\""});
}

Measurement read_nvbandwidth_json(std::string_view text) {
  Reading result("nvbandwidth");
  std::size_t done = 0;
  while (const auto found = next_json(text, "\"nvbandwidth\"", done)) {
    const Json document = found->parse();
    add_json_run(JsonField(document)["nvbandwidth"], result);
  }
  return finished(std::move(result), "a run in which a test of pairs passed");
}

bool looks_like_nvbandwidth(std::string_view text) {
  return mentions_any(text, {"nvbandwidth Version", "PU(row)", "GPU(column)"});
}

Measurement read_nvbandwidth(std::string_view text) {
  Reading result("nvbandwidth");
  const std::vector<PrintedLine> lines = printed_lines(text);
  std::vector<End> gpus;
  NvTest test;
  for (std::size_t at = 0; at < lines.size(); ++at) {
    const PrintedLine& line = lines[at];
    read_nvbandwidth_version(line, result);
    if (const auto gpu = nvbandwidth_device(line)) list_gpu(gpus, *gpu);
    if (line.words.size() == 2 && line.words[0] == "Running") {
      test.name = line.words[1].substr(0, line.words[1].find('.'));
      if (at + 1 == lines.size() && contains(test.name, "_")) {
        result.note(TroubleKind::run_failed,
                    "the log ends where " + printable(test.name) + " starts");
      }
    }
    if (line.has(wrong_pattern)) {
      result.note(TroubleKind::wrong_data, (test.name.empty() ? "the run" : test.name) +
                                               " stopped at a copy that failed its check");
    }
    if (!mentions_any(line.text, {"(GB/s)", "(ns)"})) continue;
    if (mentions_any(line.text, {"Read2", "Write2", "Total bandwidth"})) continue;
    test.title = line.text;
    const auto rest = std::span(lines).subspan(at + 1);
    if (auto table = read_numbered_table(rest, test.label(), test.square(), result)) {
      if (!test.total() && table->columns.size() < gpus.size()) {
        result.note(TroubleKind::unread,
                    fmt::format("{}: the table at line {} lacks some of the listed GPUs",
                                test.label(), line.number));
      }
      add_nv_table(std::move(*table), test, gpus, result);
    }
    test = {};
  }
  note_failures(
      lines,
      {{"in expression ", "ASSERT "}, {"nvbandwidth Version"}, {"NOTE: The reported results"}},
      result);
  return finished(std::move(result),
                  "a run with a test of pairs, such as host_to_device_memcpy_ce");
}

}  // namespace gputopo
