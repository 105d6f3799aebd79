#pragma once

#include "gputopo/check.hpp"
#include "gputopo/network.hpp"

/// Compares runs on and between hosts with each other, and names the slow host, NIC or switch.
namespace gputopo {

enum class RunStanding {
  unjudged,  ///< It has no like, or the same ends ran its test with larger messages.
  healthy,
  slow,
  unfinished,
};

std::string_view name_of(RunStanding standing);

struct JudgedRun : HostRun {
  RunStanding standing = RunStanding::unjudged;
  /// The tiers of the network that it leaves: 0 inside a domain, and where the place is unknown.
  int reach = 0;
  std::optional<double> usual;  ///< What its like attain, in its unit. A judged run has one.
  std::optional<int> blamed;    ///< The position in HostVerdict::blamed of what explains it.
};

enum class ClusterPartKind {
  host,
  device,
  switches,  ///< A leaf, or all leaves of a narrowest domain.
  uplinks,   ///< Those of a leaf, or of a domain in any tier.
};

std::string_view name_of(ClusterPartKind kind);

struct ClusterPart {
  ClusterPartKind kind = ClusterPartKind::host;
  std::string name;  ///< `gpu017`, `mlx5_2 of gpu017`, `the uplinks of leaf3`
  /// The ends of runs that are the part or lie below it. An empty device is the whole host.
  std::vector<HostEnd> ends;
  int tier = 0;  ///< Of the domain that uplinks leave.
};

struct HostVerdict {
  std::vector<JudgedRun> runs;  ///< In the order given.
  std::vector<ClusterPart> blamed;
  /// Parts that may explain a slow or unfinished run, and that the runs do not prove at fault.
  std::vector<ClusterPart> in_doubt;
  std::vector<Finding> findings;  ///< Empty if there are no runs.
};

/// A network lets it blame switches, and compare runs only with others that go as far.
HostVerdict check_hosts(std::vector<HostRun> runs,
                        const std::optional<Network>& network = std::nullopt);

/// Adds the verdict's findings to those that check_measurement gave for the same results. A sweep
/// that has been held against its like is then no longer listed as unchecked.
void add_host_findings(const HostVerdict& verdict, std::vector<Finding>& findings);

}  // namespace gputopo
