#include <fmt/format.h>

#include <array>

#include "formats/nvidia_smi/sections.hpp"
#include "gputopo/error.hpp"
#include "util/text.hpp"

namespace gputopo::nvidia_smi {

std::vector<std::string_view> table_words(std::string_view line) {
  constexpr std::string_view separators = " \t,;|\"'*";
  std::vector<std::string_view> words;
  for (auto at = line.find_first_not_of(separators); at != std::string_view::npos;) {
    const auto end = std::min(line.find_first_of(separators, at), line.size());
    words.push_back(line.substr(at, end - at));
    at = line.find_first_not_of(separators, end);
  }
  return words;
}

std::optional<int> gpu_of_label(std::string_view label) {
  if (!label.starts_with("GPU")) return std::nullopt;
  const auto index = parse_int(label.substr(3));
  return index >= 0 ? index : std::nullopt;
}

std::string_view name_of(PathClass path) {
  return std::array{"X", "PIX", "PXB", "PHB", "NODE", "SYS"}.at(static_cast<int>(path));
}

void refuse_two_machines(int line, int other_line, std::string_view subject) {
  throw InputError(fmt::format(
      "lines {} and {} differ on {}, so the text holds more than one machine; keep one machine's "
      "output",
      std::min(line, other_line), std::max(line, other_line), subject));
}

}  // namespace gputopo::nvidia_smi
