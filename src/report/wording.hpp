#pragma once

#include <map>
#include <string>
#include <vector>

#include "report/rated_matrix.hpp"

namespace gputopo {

/// Three significant digits, and whole numbers from 100 up: `64.6`, `200`, `0.0123`.
std::string cell_figure(double value);

/// The names and units of one report. The inputs and options must outlive it.
class Wording {
 public:
  /// Throws InputError if the labels do not fit the devices and the inputs.
  Wording(const std::vector<ReportInput>& inputs, const ReportOptions& options);

  const std::vector<ReportInput>& inputs() const { return inputs_; }
  const ReportOptions& options() const { return options_; }

  /// Tells it from the other inputs.
  const std::string& input_name(const ReportInput& input) const;
  bool has_file_labels() const { return has_file_labels_; }
  /// A title, after the input's name where there are several.
  std::string qualified(const ReportInput& input, const std::string& title) const;
  /// Such as `GPU`.
  std::string noun(const ReportInput& input, EndKind kind) const;
  /// On an axis, such as `3`.
  std::string tick(const ReportInput& input, EndKind kind, const End& end) const;
  /// Such as `GPU 0 to GPU 1`.
  std::string pair(const RatedMatrix& rated, int row, int column) const;

  std::string unit_name(Unit unit) const;
  /// Such as `Bandwidth (GB/s)`.
  std::string quantity(Unit unit) const;
  double in_unit(double value, Unit unit) const;
  /// The user's range, if it is meant for measured values of this unit.
  std::optional<ValueRange> value_range(Unit unit) const;
  /// `200`, or `~200` where it is assumed.
  std::string peak_figure(const Rate& peak) const;

 private:
  struct Names {
    std::string input;
    EndKind device_kind = EndKind::gpu;
    std::string noun;
    std::map<int, std::string> devices;
  };
  const Names& names(const ReportInput& input) const { return names_[&input - inputs_.data()]; }
  void name_inputs(const std::vector<std::string>& labels);
  void name_kinds(const std::vector<std::string>& kinds);
  void apply_labels();

  const std::vector<ReportInput>& inputs_;
  const ReportOptions& options_;
  std::vector<Names> names_;
  bool has_file_labels_ = false;
};

}  // namespace gputopo
