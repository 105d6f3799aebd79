#pragma once

#include "gputopo/ops/network.hpp"
#include "gputopo/ops/source.hpp"
#include "gputopo/report.hpp"

namespace gputopo::ops {

struct ReportRequest {
  std::vector<ResultSource> results;  ///< A folder stands for the results in it.
  /// They give the peaks: one for all results, one each, or none. The live machine never does
  /// unasked.
  std::vector<Source> machines;
  std::optional<int> nodes;  ///< Of a collective's run, where its file does not say.
  NetworkSource network;     ///< It is opened only for the view of hosts.
  ReportView view = ReportView::automatic;
};

struct Reported {
  std::vector<ReportInput> inputs;  ///< For render_report.
  Messages warnings;
  std::optional<Network> network;  ///< For ReportOptions.
};

Reported report(const ReportRequest& request);

/// Whether it holds a matrix, a sweep or totals, which the views of single files draw.
bool has_own_figures(const ReportInput& input);

/// Whether this view of these inputs is the one of hosts.
bool draws_hosts(const std::vector<ReportInput>& inputs, ReportView view);

/// The drawn format that a file's ending stands for.
std::optional<ReportFormat> report_format_of(std::string_view path);

}  // namespace gputopo::ops
