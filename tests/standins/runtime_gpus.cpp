#include "runtime_gpus.hpp"

#include <cstdlib>
#include <sstream>

namespace standin {
namespace {

std::vector<std::string> pieces_of(const std::string& text, char separator) {
  std::vector<std::string> pieces;
  std::istringstream stream(text);
  for (std::string piece; std::getline(stream, piece, separator);) pieces.push_back(piece);
  return pieces;
}

// Past the end where the entry names no GPU, or several.
std::size_t position_named(const std::vector<RuntimeGpu>& gpus, const std::string& entry) {
  std::vector<std::size_t> matches;
  for (std::size_t at = 0; at < gpus.size(); ++at) {
    if (entry == std::to_string(at) || (entry.size() > 4 && gpus[at].uuid.starts_with(entry))) {
      matches.push_back(at);
    }
  }
  return matches.size() == 1 ? matches.front() : gpus.size();
}

}  // namespace

std::vector<RuntimeGpu> listed_gpus(const char* variable) {
  const char* list = std::getenv(variable);
  std::vector<RuntimeGpu> gpus;
  for (const std::string& entry : pieces_of(list ? list : "", ',')) {
    auto fields = pieces_of(entry, '@');
    fields.resize(3);
    gpus.push_back({fields[0], fields[1], fields[2]});
  }
  return gpus;
}

std::vector<RuntimeGpu> masked(const std::vector<RuntimeGpu>& gpus, const char* variable,
                               OnRepeat on_repeat) {
  const char* mask = std::getenv(variable);
  if (!mask) return gpus;
  std::vector<RuntimeGpu> shown;
  std::vector<bool> taken(gpus.size());
  for (const std::string& entry : pieces_of(mask, ',')) {
    const std::size_t at = position_named(gpus, entry);
    if (at == gpus.size() || (taken[at] && on_repeat == OnRepeat::stop)) break;
    if (taken[at] && on_repeat == OnRepeat::show_none) return {};
    if (!taken[at]) shown.push_back(gpus[at]);
    taken[at] = true;
  }
  return shown;
}

int forced_status(const char* variable) {
  const char* status = std::getenv(variable);
  return status ? std::stoi(status) : 0;
}

}  // namespace standin
