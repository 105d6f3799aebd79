#include <fmt/format.h>

#include <array>

#include "formats/results/measurement_json.hpp"
#include "formats/unwrap.hpp"
#include "gputopo/error.hpp"
#include "gputopo/measurement.hpp"
#include "util/files.hpp"
#include "util/text.hpp"

namespace gputopo {
namespace {

// Each reader takes normalised text, and throws InputError with the place and the mend.
struct ResultFormat {
  std::string_view name;
  bool (*matches)(std::string_view text);
  Measurement (*read)(std::string_view text);
};

// The first that matches is taken.
constexpr std::array result_formats{
    ResultFormat{"gputopo measure", looks_like_measurement, read_measurement_json},
};

Measurement read_any_result(std::string_view content) {
  if (is_archive(content))
    throw InputError("it is an archive; unpack it, and give the file inside");
  const std::string text = without_code_fence(normalise_text(content));
  if (trim(text).empty()) throw InputError("it is empty; give the output of a benchmark");
  std::vector<std::string> names;
  for (const ResultFormat& format : result_formats) {
    if (format.matches(text)) return format.read(text);
    if (!format.name.empty()) names.emplace_back(format.name);
  }
  throw InputError("no measurement found in it; give the output of one of: " + join(names, "; "));
}

}  // namespace

Measurement load_measurement(const std::string& path) {
  return parse_measurement(read_file(path), path == "-" ? "standard input" : path);
}

Measurement parse_measurement(std::string_view content, const std::string& name) {
  try {
    Measurement measurement = read_any_result(content);
    if (measurement.name.empty()) measurement.name = name;
    return measurement;
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", name, error.what()));
  }
}

}  // namespace gputopo
