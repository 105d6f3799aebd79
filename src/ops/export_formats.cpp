// Tells what to write from the name of a file.

#include "base/message.hpp"
#include "base/text.hpp"
#include "gputopo/ops/network.hpp"
#include "gputopo/ops/traffic.hpp"

namespace gputopo::ops {
namespace {

std::string format_by_ending(const std::string& path, const std::vector<ExportFormat>& formats) {
  const std::string name = lower(path);
  std::vector<std::string> endings, names;
  for (const ExportFormat& format : formats) {
    if (name.ends_with(format.extension)) return std::string(format.name);
    endings.emplace_back(format.extension);
    names.emplace_back(format.name);
  }
  const Message mend = say("name a format with {}: {}", Option::format, join(names, ", "));
  if (name.empty() || name == "-") throw InputError(mend);
  if (name.ends_with(".png") || name.ends_with(".pdf")) {
    throw InputError(
        say("export draws only SVG; end {} in .svg, which rsvg-convert turns into PNG or PDF",
            Option::path));
  }
  throw InputError(
      say("{} does not end in one of {}; {}", Option::path, join(endings, ", "), mend));
}

}  // namespace

std::string export_format_of(const std::string& path) {
  return lower(path).ends_with("graph.xml") ? "nccl-graph"
                                            : format_by_ending(path, export_formats());
}

std::string network_format_of(const std::string& path) {
  return format_by_ending(path, network_export_formats());
}

}  // namespace gputopo::ops
