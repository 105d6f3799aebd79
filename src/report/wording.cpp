#include "report/wording.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/collections.hpp"
#include "base/text.hpp"
#include "gputopo/error.hpp"

namespace gputopo {
namespace {

constexpr double gigabytes_per_gibibyte = 1.073741824;

EndKind device_kind_of(const Measurement& measurement) {
  for (const MeasuredMatrix& matrix : measurement.matrices) {
    if (matrix.row_kind == EndKind::gpu || matrix.column_kind == EndKind::gpu) return EndKind::gpu;
  }
  return measurement.matrices.empty() ? EndKind::gpu : measurement.matrices.front().row_kind;
}

std::vector<int> device_indices(const Measurement& measurement, EndKind kind) {
  std::vector<int> indices;
  for (const MeasuredMatrix& matrix : measurement.matrices) {
    for (const End& end : matrix.rows) {
      if (matrix.row_kind == kind) indices.push_back(end.index);
    }
    for (const End& end : matrix.columns) {
      if (matrix.column_kind == kind) indices.push_back(end.index);
    }
  }
  for (const Totals& totals : measurement.totals) {
    if (kind == EndKind::gpu) indices.insert(indices.end(), totals.gpus.begin(), totals.gpus.end());
  }
  return sorted_unique(indices);
}

bool has_bandwidths(const ReportInput& input) {
  const Measurement& results = input.measurement;
  return !results.totals.empty() ||
         std::ranges::count(results.matrices, Unit::gbps, &MeasuredMatrix::unit) > 0 ||
         std::ranges::count(results.series, Unit::gbps, &Series::unit) > 0;
}

}  // namespace

std::string cell_figure(double value) {
  const double size = std::abs(value);
  if (size >= 1e6 || size < 0.9995) return fmt::format("{:.3g}", value);
  return fmt::format("{:.{}f}", value, size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2);
}

Wording::Wording(const std::vector<ReportInput>& inputs, const ReportOptions& options)
    : inputs_(inputs), options_(options) {
  for (const ReportInput& input : inputs) {
    std::string name = short_input_name(input);
    if (std::ranges::count(inputs, name, short_input_name) > 1) {
      name += fmt::format(" ({})", names_.size() + 1);
    }
    names_.push_back({name, device_kind_of(input.measurement), "", {}});
  }
  if (inputs.empty()) return;
  if (!options.file_labels.empty()) name_inputs(options.file_labels);
  if (!options.labels.empty()) apply_labels();
  if (!options.device_kinds.empty()) name_kinds(options.device_kinds);
}

void Wording::name_inputs(const std::vector<std::string>& labels) {
  if (labels.size() != names_.size()) {
    throw InputError(fmt::format("{} cannot name {}; give one for each file",
                                 counted(count_of(labels), "file label"),
                                 counted(count_of(names_), "file")));
  }
  for (std::size_t input = 0; input < names_.size(); ++input) names_[input].input = labels[input];
  has_file_labels_ = true;
}

void Wording::name_kinds(const std::vector<std::string>& kinds) {
  if (kinds.size() != 1 && kinds.size() != names_.size()) {
    throw InputError(fmt::format("there are {} device kinds for {}; give one for all, or one each",
                                 kinds.size(), counted(count_of(names_), "file")));
  }
  for (std::size_t input = 0; input < names_.size(); ++input)
    names_[input].noun = kinds[input % kinds.size()];
}

void Wording::apply_labels() {
  const std::vector<std::string>& labels = options_.labels;
  std::vector<std::vector<int>> devices;
  std::size_t most = 0;
  for (const ReportInput& input : inputs_) {
    devices.push_back(device_indices(input.measurement, names(input).device_kind));
    most = std::max(most, devices.back().size());
  }
  if (labels.size() == 1 && most > 0) {
    name_kinds(labels);
  } else if (labels.size() == most) {
    for (std::size_t input = 0; input < names_.size(); ++input) {
      for (std::size_t i = 0; i < devices[input].size(); ++i)
        names_[input].devices[devices[input][i]] = labels[i];
    }
  } else if (labels.size() == names_.size() && !has_file_labels_) {
    name_inputs(labels);
  } else {
    throw InputError(fmt::format("the labels are {} for {}; give one for each device",
                                 counted(count_of(labels), "name"),
                                 counted(static_cast<int>(most), "device")));
  }
}

const std::string& Wording::input_name(const ReportInput& input) const {
  return names(input).input;
}

std::string Wording::qualified(const ReportInput& input, const std::string& title) const {
  return inputs_.size() == 1 ? title : input_name(input) + ": " + title;
}

std::string Wording::noun(const ReportInput& input, EndKind kind) const {
  const Names& own = names(input);
  return kind == own.device_kind && !own.noun.empty() ? own.noun : end_noun(kind);
}

std::string Wording::tick(const ReportInput& input, EndKind kind, const End& end) const {
  const Names& own = names(input);
  if (kind == own.device_kind && !own.devices.empty()) return own.devices.at(end.index);
  return end.index < 0 ? "host" : std::to_string(end.index);
}

std::string Wording::pair(const RatedMatrix& rated, int row, int column) const {
  const auto name = [&](EndKind kind, const End& end) {
    const std::string label = tick(*rated.input, kind, end);
    return parse_int(label) ? noun(*rated.input, kind) + " " + label : label;
  };
  const MeasuredMatrix& matrix = *rated.matrix;
  return name(matrix.row_kind, matrix.rows[row]) + " to " +
         name(matrix.column_kind, matrix.columns[column]);
}

std::string Wording::unit_name(Unit unit) const {
  if (unit == Unit::microseconds) return "µs";
  return options_.gibibytes ? "GiB/s" : "GB/s";
}

std::string Wording::quantity(Unit unit) const {
  return fmt::format("{} ({})", unit == Unit::gbps ? "Bandwidth" : "Latency", unit_name(unit));
}

double Wording::in_unit(double value, Unit unit) const {
  return unit == Unit::gbps && options_.gibibytes ? value / gigabytes_per_gibibyte : value;
}

std::optional<ValueRange> Wording::value_range(Unit unit) const {
  if (options_.view == ReportView::share || options_.view == ReportView::change)
    return std::nullopt;
  const bool is_meant = unit == Unit::gbps || std::ranges::none_of(inputs_, has_bandwidths);
  return is_meant ? options_.style.range : std::nullopt;
}

std::string Wording::peak_figure(const Rate& peak) const {
  const double value = in_unit(peak.gbps, Unit::gbps);
  return (peak.origin == Origin::assumed ? "~" : "") +
         (value >= 100 ? cell_figure(value) : figure(value));
}

}  // namespace gputopo
