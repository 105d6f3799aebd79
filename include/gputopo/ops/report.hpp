#pragma once

#include "gputopo/ops/network.hpp"
#include "gputopo/ops/source.hpp"
#include "gputopo/report.hpp"

namespace gputopo::ops {

struct ReportRequest {
  std::vector<ResultSource> results;
  /// They give the peaks: one for all results, one each, or none. The live machine never does
  /// unasked.
  std::vector<Source> machines;
  std::optional<int> nodes;  ///< Of a collective's run, where its file does not say.
};

struct Reported {
  std::vector<ReportInput> inputs;  ///< For render_report.
  Messages warnings;
};

Reported report(const ReportRequest& request);

/// The drawn format that a file's ending stands for.
std::optional<ReportFormat> report_format_of(std::string_view path);

}  // namespace gputopo::ops
