#include "gputopo/gpu_models.hpp"

#include <cctype>

#include "util/collections.hpp"
#include "util/embedded.hpp"
#include "util/json.hpp"
#include "util/text.hpp"

namespace gputopo {
namespace {

GpuModel read_model(const JsonField& row) {
  GpuModel model{row["name"].text(), row["vendor"].choice(Vendor::amd), row["arch"].text()};
  for (const auto& keyword : row["keywords"].items()) model.keywords.push_back(keyword.text());
  for (const auto& id : row["pci"].items()) {
    model.pci_devices.push_back(parse_unsigned(id.text(), 16).value());
  }
  const auto rate = [&](std::string_view key) -> std::optional<Rate> {
    if (!row[key]) return std::nullopt;
    const bool assumed = contains(row["assumed"].text_or_empty(), key);
    return Rate{row[key].number(), assumed ? Origin::assumed : Origin::nominal};
  };
  model.link_count = row["links"].integer();
  model.link_rate = rate("link_rate");
  model.memory_bandwidth = rate("memory");
  model.pcie = {row["pcie"].integer(), 16};
  return model;
}

std::string spaced_words(std::string_view name) {
  std::string text = lower(name);
  for (char& letter : text) {
    if (std::isalnum(static_cast<unsigned char>(letter)) == 0) letter = ' ';
  }
  return text;
}

}  // namespace

std::span<const GpuModel> gpu_models() {
  static const std::vector<GpuModel> models = [] {
    const Json table = Json::parse(embedded_file("gpu-models.json"));
    std::vector<GpuModel> rows;
    for (const auto& row : JsonField(table)["models"].items()) rows.push_back(read_model(row));
    return rows;
  }();
  return models;
}

const GpuModel* find_gpu_model(std::string_view name) {
  if (name.empty()) return nullptr;
  for (const GpuModel& model : gpu_models()) {
    if (model.name == name) return &model;
  }
  const std::string text = spaced_words(name);
  const auto words = split_words(text);
  const GpuModel* best = nullptr;
  std::size_t most_words = 0;
  for (const GpuModel& model : gpu_models()) {
    for (const auto& keyword : model.keywords) {
      const auto wanted = split_words(keyword);
      if (wanted.size() > most_words &&
          std::ranges::all_of(wanted, [&](auto word) { return has(words, word); })) {
        best = &model;
        most_words = wanted.size();
      }
    }
  }
  return best;
}

const GpuModel* find_gpu_model(const PciId& id) {
  for (const GpuModel& model : gpu_models()) {
    if (model.vendor == gpu_vendor_of(id) && has(model.pci_devices, id.device)) return &model;
  }
  return nullptr;
}

const GpuModel* find_gpu_family(std::string_view arch) {
  if (arch == "gfx940" || arch == "gfx941") arch = "gfx942";  // early MI300 steppings
  for (const GpuModel& model : gpu_models()) {
    if (model.arch == arch) return &model;
  }
  return nullptr;
}

}  // namespace gputopo
