#include "ops/fleet_sources.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "formats/kfd/kfd.hpp"
#include "gputopo/catalog.hpp"
#include "gputopo/error.hpp"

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

void require_plain_file(const std::string& source) {
  std::error_code absent;
  if (fs::is_other(source, absent)) throw InputError(source + ": not a plain file");
}

}  // namespace gputopo
