#include "formats/results/printed_tools.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <exception>

#include "base/text.hpp"
#include "formats/results/printed.hpp"
#include "formats/results/tools.hpp"

namespace gputopo {
namespace {

struct PrintedTool {
  std::string_view name;
  bool (*matches)(std::string_view text);
  Measurement (*read)(std::string_view text);
  /// Beside the lines that match by themselves, those with one of these start its output.
  std::vector<std::string_view> openers;
};

bool looks_like_nvbandwidth_text(std::string_view text) {
  // The JSON holds the same titles.
  return looks_like_nvbandwidth_json(text) ? contains(text, "nvbandwidth Version")
                                           : looks_like_nvbandwidth(text);
}

const std::vector<PrintedTool>& printed_tools() {
  static const std::vector<PrintedTool> all{
      {"nvbandwidth --json",
       looks_like_nvbandwidth_json,
       read_nvbandwidth_json,
       {"\"nvbandwidth\"", "\"bandwidth_description\""}},
      {"nvbandwidth", looks_like_nvbandwidth_text, read_nvbandwidth, {"_memcpy_"}},
      {"p2pBandwidthLatencyTest", looks_like_p2p_test, read_p2p_test, {"p2pBandwidthLatencyTest"}},
      {"TransferBench p2p", looks_like_transferbench, read_transferbench, {}},
      {"rocm-bandwidth-test",
       looks_like_rocm_bandwidth_test,
       read_rocm_bandwidth_test,
       {"rocm-bandwidth-test", "rocm_bandwidth_test"}},
      {"nccl-tests -J", looks_like_nccl_tests_json, read_nccl_tests_json, {"\"start_time\""}},
      {"nccl-tests or rccl-tests", looks_like_nccl_tests, read_nccl_tests, {"_perf", "ccl-tests"}},
      {"osu_bw", looks_like_osu, read_osu, {"# OSU ", "# Size"}},
      {"ib_write_bw", looks_like_perftest, read_perftest, {"Picking device No. "}},
  };
  return all;
}

using PrintedTools = std::vector<const PrintedTool*>;

// For each tool, the text with the other tools' lines emptied, so that line numbers hold.
std::vector<std::string> share_out_lines(std::string_view text, const PrintedTools& tools) {
  std::vector<std::string> shares(tools.size());
  constexpr std::size_t look_ahead = 60;
  std::optional<std::size_t> current;
  for (const std::string_view own : split(text, '\n')) {
    // A brace or a shared title is told by what follows it.
    std::string_view line = own;
    if (trim(own) == "{" || contains(own, "copy peak bandwidth")) {
      line = text.substr(own.data() - text.data(), own.size() + look_ahead);
    }
    const auto opens = [&](const PrintedTool* tool) {
      return tool->matches(line) ||
             std::ranges::any_of(tool->openers, [&](auto mark) { return contains(line, mark); });
    };
    // A document's members are not the start of printed output.
    const bool in_json = current && tools[*current]->read == read_nvbandwidth_json &&
                         (trim(line).starts_with('"') || trim(line).starts_with('{'));
    if (const auto tool = std::ranges::find_if(tools, opens); tool != tools.end() && !in_json) {
      current = tool - tools.begin();
    }
    for (std::size_t at = 0; at < tools.size(); ++at) {
      if (current.value_or(at) == at) shares[at] += own;
      shares[at] += '\n';
    }
  }
  return shares;
}

void merge_results(Measurement part, Reading& all) {
  const auto append = [](auto& to, auto& from) { std::ranges::move(from, std::back_inserter(to)); };
  all.tool += (all.tool.empty() ? "" : " and ") + part.tool;
  all.software.merge(part.software);
  for (const MeasuredMatrix& matrix : part.matrices) {
    all.count_cells(matrix.rows.size(), matrix.columns.size());
  }
  append(all.matrices, part.matrices);
  append(all.series, part.series);
  append(all.totals, part.totals);
  append(all.runs, part.runs);
  append(all.notes, part.notes);
  append(all.troubles, part.troubles);
}

}  // namespace

std::vector<std::string> printed_tool_names() {
  std::vector<std::string> names;
  for (const PrintedTool& tool : printed_tools()) names.emplace_back(tool.name);
  return names;
}

bool looks_like_printed_results(std::string_view text) {
  return std::ranges::any_of(printed_tools(), [&](auto& tool) { return tool.matches(text); });
}

Measurement read_printed_results(std::string_view text) {
  PrintedTools tools;
  for (const PrintedTool& tool : printed_tools()) {
    if (tool.matches(text)) tools.push_back(&tool);
  }
  if (tools.size() == 1) return tools.front()->read(text);
  const std::vector<std::string> shares = share_out_lines(text, tools);
  Reading all;
  std::exception_ptr refusal;
  for (std::size_t at = 0; at < tools.size(); ++at) {
    try {
      merge_results(tools[at]->read(shares[at]), all);
    } catch (const NoResult& error) {
      all.note(TroubleKind::unread, fmt::format("{}: {}", tools[at]->name, error.what()));
    } catch (const InputError& error) {
      all.note(TroubleKind::unread, fmt::format("{}: {}", tools[at]->name, error.what()));
      if (!refusal) refusal = std::current_exception();
    }
  }
  // A refusal must not hide what another tool found.
  if (refusal && !shows_a_fault(all)) std::rethrow_exception(refusal);
  return finished(std::move(all), "the whole output of a benchmark");
}

}  // namespace gputopo
