#include "formats/results/failures.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "formats/nccl_log/line.hpp"

namespace gputopo {
namespace {

// The words of shells, Slurm, Open MPI and MPICH for a program that did not end by itself.
bool tells_of_death(const PrintedLine& line) {
  return line.text.starts_with("^C") || line.text == "Killed" || line.text == "Terminated" ||
         (line.has("srun: error: ") && line.has(": task")) ||
         mentions_any(line.text,
                      {"Segmentation fault", "(core dumped)", " CANCELLED AT ", "exited on signal",
                       "exited with non-zero status", "MPI_ABORT was invoked",
                       "Process received signal", "Caught signal ", "BAD TERMINATION"});
}

std::string word_after(const PrintedLine& line, std::string_view mark) {
  return std::string(field_after(line.text, mark, " :,"));
}

// Slurm's `STEP 1.0 ON HOST CANCELLED` names only the step's first host, so it gives none.
std::string reporting_host(const PrintedLine& line) {
  if (line.has("srun: error: ") && line.has(": task")) return word_after(line, "srun: error: ");
  if (line.has("exited on signal")) return word_after(line, " on node ");
  if (const auto own = find_nccl_line(line.text)) return std::string(own->host);
  const auto& words = line.words;
  for (std::size_t at = 0; at + 1 < words.size(); ++at) {
    if (words[at + 1] == "pid") return words[at];
    if (words[at + 1] == "Test" && words[at].ends_with(':')) {
      return words[at].substr(0, words[at].size() - 1);
    }
  }
  return {};
}

bool has_one_of(const PrintedLine& line, const std::vector<std::string_view>& marks) {
  return std::ranges::any_of(marks, [&](auto mark) { return line.has(mark); });
}

}  // namespace

void note_failures(std::span<const PrintedLine> lines, const RunMarks& marks, Reading& result) {
  std::vector<const PrintedLine*> last_words;
  // A warning alone is no failure, but it tells where one began.
  std::map<std::string, const PrintedLine*> nic_warnings;
  bool running = true;
  for (const PrintedLine& line : lines) {
    if (has_one_of(line, marks.gave_up) || (running && tells_of_death(line))) {
      last_words.push_back(&line);
    } else if (line.has("NCCL WARN")) {
      if (running && !nic_in_warning(line.text).empty())
        nic_warnings.emplace(reporting_host(line), &line);
    } else if (has_one_of(line, marks.ends)) {
      running = false;
      if (last_words.empty() && !result.has_trouble(TroubleKind::run_failed)) nic_warnings.clear();
    } else if (has_one_of(line, marks.starts)) {
      running = true;
    }
  }
  if (last_words.empty() && !result.has_trouble(TroubleKind::run_failed)) return;
  std::set<std::string> hosts;
  const auto note = [&](const PrintedLine& line, std::string nic) {
    std::string host = reporting_host(line);
    if (!hosts.insert(host).second) return;
    const std::size_t before = result.troubles.size();
    result.note(TroubleKind::run_failed,
                fmt::format("line {} says {}", line.number, printable(line.text.substr(0, 200))));
    if (result.troubles.size() == before) return;
    result.troubles.back().host = std::move(host);
    result.troubles.back().nic = std::move(nic);
  };
  for (const auto& [host, line] : nic_warnings) note(*line, nic_in_warning(line->text));
  for (const PrintedLine* line : last_words) note(*line, "");
}

}  // namespace gputopo
