#pragma once

#include <functional>

#include "gputopo/error.hpp"
#include "gputopo/inspection.hpp"
#include "gputopo/ops/network.hpp"
#include "gputopo/ops/report.hpp"
#include "gputopo/ops/source.hpp"

namespace gputopo::ops {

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
  /// Without `network`, these place the hosts of runs, as they do for `pairs`.
  NetworkSource default_network;
  Environment environment = current_environment();
};

struct Checked {
  Verdict verdict;
  Messages warnings;
  /// It found no fault, but the live machine has no GPU or the network no cables. That is no pass.
  std::optional<Unavailable> refusal;
};

Checked check(const CheckRequest& request);

}  // namespace gputopo::ops
