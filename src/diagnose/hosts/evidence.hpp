#pragma once

#include <span>

#include "diagnose/blame.hpp"
#include "gputopo/host_check.hpp"

/// The stages of check_hosts: runs get their parts, then their standing, and parts get the blame.
namespace gputopo::diagnose {

/// A run under this share of its like is slow, if they are tight. Healthy pairs differ by 13%.
inline constexpr double slow_share = 0.83;

struct PartRecord {
  Suspect suspect;
  ClusterPart part;
  /// Equal for parts that lie in one host, or in one narrowest domain.
  std::string owner;
};

struct PartUse {
  int part = 0;
  bool receives = false;  ///< It is at the far end of a run that goes one way.
};

/// Where a run lies in the cluster.
struct RunPath {
  std::vector<PartUse> uses;
  std::vector<int> hosts;  ///< Their parts, in order, so that both directions are one pair.
  std::vector<int> ends;   ///< Likewise, but of the devices where it names any.
  /// The share of a host's rate that the uplinks leave it when all that ran send. Without real
  /// cables, the domains of a tier are taken to have equal uplinks, so only its ratios hold.
  double uplink_share = 1;
  bool is_cabled = true;
};

/// Runs of one test that go equally far.
struct Like {
  int test = 0;  ///< Equal for those that differ only in reach.
  std::vector<int> runs;
  double usual = 0;  ///< A speed: GB/s, or the inverse of a latency.
  /// A speed that is clearly above the usual one, and that these runs might have reached too.
  std::optional<double> outpaced_by;
};

/// The runs, with all that is known of them.
struct Evidence {
  std::vector<JudgedRun> runs;
  std::vector<RunPath> paths;  ///< Beside `runs`.
  std::vector<PartRecord> parts;
  std::vector<Like> likes;
  std::vector<int> like_of;           ///< Beside `runs`. It is -1 for a run with no figure.
  std::vector<std::string> unplaced;  ///< Hosts that the network lacks.
  bool has_network = false;

  double speed_of(int run) const;
  std::vector<int> runs_that_are(RunStanding standing) const;
  /// How many different pairs, or other sets of hosts, these runs are of.
  int pairs_among(std::span<const int> positions) const;
};

/// Fills in the parts, the paths and each run's reach.
void place_runs(Evidence& evidence, const Network* network);

/// Fills in the likes, and each run's standing.
void judge_runs(Evidence& evidence);

struct Conviction {
  int part = 0;
  std::vector<int> runs;
};

/// Switches that explain the very same runs.
struct Tie {
  std::vector<int> parts;
  std::vector<int> runs;
};

struct Inquest {
  std::vector<Conviction> convictions;
  std::vector<Tie> ties;
  std::vector<int> unexplained;
  std::map<int, std::vector<int>> suspects;  ///< By unexplained run: what is not cleared of it.
};

/// Of the runs that are slow, or of those that are unfinished.
Inquest hold_inquest(const Evidence& evidence, RunStanding charge);

/// Without a network, many convicted hosts with neighbouring names become one part: what they
/// share.
void join_neighbours(Evidence& evidence, Inquest& inquest);

void report_slow_runs(const Evidence& evidence, const Inquest& inquest, Findings& findings);
void report_unfinished_runs(const Evidence& evidence, const Inquest& inquest, Findings& findings);
/// What passed, and what could not be compared.
void report_comparison(const Evidence& evidence, Findings& findings);

/// What several slow runs share and healthy runs seldom do, as a sentence. It may be empty.
std::string common_trait(const Evidence& evidence, const std::vector<int>& slow);

}  // namespace gputopo::diagnose
