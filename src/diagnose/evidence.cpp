#include <fmt/format.h>

#include <filesystem>

#include "discover/builder.hpp"
#include "discover/capture_data.hpp"
#include "formats/readers.hpp"
#include "formats/unwrap.hpp"
#include "gputopo/catalog.hpp"
#include "gputopo/check.hpp"
#include "gputopo/error.hpp"
#include "util/files.hpp"

namespace gputopo {

NodeEvidence load_node(const std::string& source, const LoadOptions& options) {
  if (source == "-") return parse_node(read_file(source), "standard input", options);
  std::error_code error;
  if (catalog_machine(source) || !std::filesystem::exists(source, error) ||
      std::filesystem::is_directory(source, error)) {
    return {source, load_topology(source, options), std::nullopt};
  }
  return parse_node(read_file(source), source, options);
}

NodeEvidence parse_node(std::string_view content, const std::string& name,
                        const LoadOptions& options) {
  const std::string text = is_archive(content) ? "" : without_code_fence(normalise_text(content));
  if (!looks_like_capture(text))
    return {name, parse_topology(content, name, options), std::nullopt};
  std::optional<Capture> capture;
  Machine machine;
  try {
    capture = Capture::parse(text);
    machine = build_machine(capture->data());
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", name, error.what()));
  }
  return {name, topology_from(std::move(machine), name, options), capture};
}

NodeEvidence discover_node(const LoadOptions& options) {
  const Capture capture = Capture::take();
  const std::string& host = capture.data().host_name;
  const std::string name = host.empty() ? "this machine" : host;
  Machine machine;
  try {
    machine = build_machine(capture.data());
  } catch (const InputError& error) {
    throw Unavailable(fmt::format(
        "this machine's answers make no sense: {}; report it with the file from 'gputopo capture'",
        error.what()));
  }
  return {name, topology_from(std::move(machine), name, options), capture};
}

}  // namespace gputopo
