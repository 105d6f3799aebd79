#pragma once

#include <optional>
#include <string>

#include "gputopo/check.hpp"
#include "gputopo/error.hpp"
#include "gputopo/job_log.hpp"

namespace gputopo {

/// Applies the options and checks the machine. `name` stands in messages.
Topology topology_from(Machine machine, const std::string& name, const LoadOptions& options);

/// At least one is set. A script's log may hold all.
struct NodeAndResult {
  std::optional<NodeEvidence> node;
  std::optional<Measurement> result;
  std::optional<JobLog> job_log;
};

/// A file that was read, but is in no format that we know.
class UnknownText : public InputError {
 public:
  using InputError::InputError;
};

/// Tells a node from a result by its content. Throws InputError.
NodeAndResult load_node_or_result(const std::string& source, const LoadOptions& options);

}  // namespace gputopo
