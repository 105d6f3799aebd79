#include "formats/nccl_log/other_output.hpp"

#include "base/text.hpp"
#include "formats/results/printed_tools.hpp"

namespace gputopo {
namespace {

bool opens_a_run(std::string_view text) {
  return contains(text, "#") && (contains(text, "# nThread ") || contains(text, " busbw ") ||
                                 contains(text, "# Collective test starting"));
}

}  // namespace

void OtherOutput::Lines::add(std::int64_t number, std::string_view line) {
  if (!text) return;
  const auto skipped = static_cast<std::size_t>(number - 1 - count);
  if (text->size() + skipped + line.size() > room) return text.reset();
  text->append(skipped, '\n').append(line);
  count = line.ends_with('\n') ? number : number - 1;
}

void OtherOutput::add(std::int64_t number, std::string_view line) {
  all_.add(number, line);
  if (!in_run_ && !opens_a_run(line)) return;
  excerpt_.add(number, line);
  in_run_ = !contains(line, "Avg bus bandwidth");
}

void OtherOutput::keep_start() {
  if (all_.text) excerpt_ = {excerpt_.room, all_.text, all_.count};
}

bool OtherOutput::may_want(std::string_view lines) const {
  return all_.text || (excerpt_.text && (in_run_ || opens_a_run(lines)));
}

std::optional<std::string> OtherOutput::take() && {
  return std::move(all_.text && looks_like_printed_results(*all_.text) ? all_.text : excerpt_.text);
}

}  // namespace gputopo
