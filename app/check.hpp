#pragma once

#include <functional>
#include <string>

#include "command.hpp"
#include "gputopo/check.hpp"

/// The `check` command, which gputopo and gputopo-mpi share.
namespace gputopo::app {

struct NodeSink {
  std::function<void(const NodeEvidence&)> add;
  std::function<void(const std::string& name, const std::string& reason)> add_unreadable;
};

/// Hands over live nodes, one at a time.
using LiveNodes = std::function<void(const LoadOptions&, const NodeSink&)>;

/// With `job`, its nodes are checked beside any sources, in place of this machine. It is called
/// once, unless the arguments are refused first.
int run_check(const Arguments& arguments, const LiveNodes& job = {});

Command check_command();

}  // namespace gputopo::app
