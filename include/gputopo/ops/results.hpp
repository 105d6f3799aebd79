#pragma once

#include <functional>

#include "gputopo/error.hpp"
#include "gputopo/inspection.hpp"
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

/// A catalog machine, a file, a folder or `-`; or what one of those holds.
using CheckedSource = std::variant<std::string, NodeEvidence, Measurement>;

struct CheckRequest {
  std::vector<CheckedSource> sources;
  std::vector<ResultSource> measured;
  InspectionOptions options;
  std::vector<std::string> waived;
  /// Adds live nodes. By default it adds this machine, if nothing else is given.
  std::function<void(Inspection&)> add_live_nodes;
  std::optional<NetworkSource> network;        ///< Its cabling is checked.
  std::optional<NetworkSource> older_network;  ///< What has changed since is listed.
};

struct Checked {
  Verdict verdict;
  Messages warnings;
  /// It found no fault, but the live machine has no GPU or the network no cables. That is no pass.
  std::optional<Unavailable> refusal;
};

Checked check(const CheckRequest& request);

}  // namespace gputopo::ops
