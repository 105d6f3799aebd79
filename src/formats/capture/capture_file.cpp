#include "formats/capture/capture_file.hpp"

#include "base/text.hpp"
#include "gputopo/version.hpp"

namespace gputopo {
namespace {

constexpr std::string_view capture_format = "gputopo-capture";
constexpr int capture_version = 1;

template <typename Value>
Json map_to_json(const std::map<std::string, Value>& values) {
  return Json::Object(values.begin(), values.end());
}

Json file_set_to_json(const FileSet& files) {
  return Json::object()
      .add("files", map_to_json(files.contents))
      .add("errors", map_to_json(files.errors));
}

std::map<std::string, std::string> read_text_map(const JsonField& field) {
  std::map<std::string, std::string> texts;
  for (const auto& [key, value] : field.members()) texts[std::string(key)] = value.text();
  return texts;
}

FileSet read_file_set(const JsonField& field) {
  if (!field["files"].is_object()) field["files"].fail("is missing; take the capture again");
  FileSet files{read_text_map(field["files"])};
  for (const auto& [path, error] : field["errors"].members()) {
    files.errors[std::string(path)] = error.integer();
  }
  return files;
}

}  // namespace

std::string format_capture(const CaptureData& data) {
  return Json::object()
      .add("format", capture_format)
      .add("version", capture_version)
      .add("gputopo", version())
      .add("host", data.host_name)
      .add("environment", map_to_json(data.environment))
      .add("hwloc", data.hwloc_xml)
      .add("sysfs", file_set_to_json(data.sysfs))
      .add("kfd", file_set_to_json(data.kfd))
      .add("nvml", data.nvml)
      .dump();
}

CaptureData parse_capture(std::string_view text) {
  const Json document = Json::parse(text);
  const JsonField root(document);
  check_format_version(root, capture_format, capture_version);
  CaptureData data{root["host"].text_or_empty(), root["hwloc"].text(), read_file_set(root["sysfs"]),
                   read_file_set(root["kfd"])};
  for (const auto& [key, value] : *document.get<Json::Object>()) {
    if (key == "nvml") data.nvml = value;
  }
  data.environment = read_text_map(root["environment"]);
  return data;
}

bool looks_like_capture(std::string_view text) {
  // As the value of `format`: a machine of the user's may have any name.
  const std::string quoted = "\"" + std::string(capture_format) + "\"";
  if (!contains(text, quoted)) return false;
  std::string_view before = trim(text.substr(0, text.find(quoted)));
  if (!before.ends_with(':')) return false;
  before.remove_suffix(1);
  return trim(before).ends_with("\"format\"");
}

}  // namespace gputopo
