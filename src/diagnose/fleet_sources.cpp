#include "diagnose/fleet_sources.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "discover/kfd.hpp"
#include "formats/matrix_csv.hpp"
#include "formats/results/measurement_json.hpp"
#include "gputopo/catalog.hpp"
#include "gputopo/error.hpp"
#include "util/files.hpp"

namespace gputopo {
namespace {

namespace fs = std::filesystem;

void gather_sources(const fs::path& folder, std::set<fs::path>& visited,
                    std::vector<std::string>& sources) {
  std::error_code error;
  if (!visited.insert(fs::weakly_canonical(folder, error)).second) return;
  fs::directory_iterator entry(folder, error);
  for (; !error && entry != fs::directory_iterator(); entry.increment(error)) {
    const fs::path& path = entry->path();
    if (path.filename().string().starts_with('.')) continue;
    std::error_code unknown;
    if (entry->is_directory(unknown) && is_fleet_folder(path)) {
      gather_sources(path, visited, sources);
    } else {
      sources.push_back(path);
    }
  }
  if (error) sources.push_back(folder);
}

}  // namespace

bool is_fleet_folder(const std::string& source) {
  std::error_code error;
  if (source == "-" || !fs::is_directory(source, error) || catalog_machine(source)) return false;
  try {
    return read_kfd_files(source).contents.empty();
  } catch (const InputError&) {
    return true;  // More numbered entries than a KFD tree can have.
  }
}

std::vector<std::string> sources_in_folder(const std::string& folder) {
  std::vector<std::string> sources;
  std::set<fs::path> visited;
  gather_sources(folder, visited, sources);
  std::ranges::sort(sources);
  return sources;
}

std::variant<NodeEvidence, Measurement> load_node_or_result(const std::string& source,
                                                            const LoadOptions& options) {
  std::error_code error;
  const fs::file_status status = fs::status(source, error);
  if (source != "-" &&
      (!fs::exists(status) || fs::is_directory(status) || catalog_machine(source))) {
    return load_node(source, options);
  }
  const std::string name = source == "-" ? "standard input" : source;
  const std::string content = read_file(source);
  const std::string text = normalise_text(content);
  if (looks_like_measurement(text)) return parse_measurement(content, name);
  try {
    return parse_node(content, name, options);
  } catch (const InputError& not_a_node) {
    try {
      return parse_measurement(content, name);
    } catch (const InputError&) {
      if (looks_like_benchmark_result(text)) throw;
      throw not_a_node;
    }
  }
}

}  // namespace gputopo
