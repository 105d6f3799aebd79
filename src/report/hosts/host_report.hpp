#pragma once

#include "gputopo/host_check.hpp"
#include "report/figure.hpp"
#include "report/wording.hpp"

/// The view of hosts: the runs of all inputs, judged together.
namespace gputopo {

/// What an output has room for.
struct HostRoom {
  int rows = 0;
  int named_rows = 0;  ///< Of single hosts whose cells carry their names.
  int named_columns = 0;
  int listed_runs = 0;
  bool tooltips = false;
};

/// `kept` is `given` less what was not asked for, with all its runs in Measurement::runs.
/// Throws InputError if it has none.
Rendered render_hosts(const std::vector<ReportInput>& given, const std::vector<ReportInput>& kept,
                      ReportFormat format, const ReportOptions& options);

/// The verdict has at least one run.
HostMap host_map(const HostVerdict& verdict, const Wording& wording, const HostRoom& room);
/// The map, the spreads and the lists, under a title and over a caption.
Figure host_figure(const HostVerdict& verdict, const Wording& wording, const HostRoom& room);

std::string host_panel_text(const HostPanel& panel, bool coloured);

}  // namespace gputopo
