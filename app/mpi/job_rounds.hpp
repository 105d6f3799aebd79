#pragma once

#include <map>
#include <string>
#include <vector>

#include "command.hpp"
#include "gputopo/pair_rounds.hpp"
#include "window_test.hpp"

namespace gputopo::app {

/// The rounds of `gputopo pairs` among the hosts of this job. Only rank 0 holds the plan.
class JobRounds {
 public:
  /// It is collective. Throws InputError for a job on one host.
  JobRounds(const Arguments& arguments, const RankTest& test);

  int count() const { return count_; }
  /// The warnings that it has printed.
  const std::vector<std::string>& notes() const { return notes_; }
  /// It is collective. Rank 0 gets a run for each size and sending rank, the largest size last.
  std::vector<HostRun> run(int round) const;

 private:
  void seat_ranks();
  void even_out_hosts();
  void plan(const Arguments& arguments);
  void note(const Message& warning);
  std::vector<Meeting> meetings_of(const PairRound& round) const;

  const RankTest& test_;
  int count_ = 0;
  std::vector<HostEnd> ends_;                         // by rank
  std::map<std::string, std::vector<int>> ranks_of_;  // those of each host that take part
  std::string test_name_;
  std::vector<PairRound> rounds_;
  std::vector<std::string> notes_;
};

/// One line on the runs of a round at their largest size, and one on any that gave no figure.
std::string round_summary(int round, const std::vector<HostRun>& runs);

}  // namespace gputopo::app
