#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "gputopo/rings.hpp"
#include "gputopo/topology.hpp"

namespace gputopo {

enum class Objective {
  /// By hop class, then the rate that rings should attain. Ties go to fewer indirect hops a ring,
  /// fewer sockets, the higher mean, the choice that leaves the best GPUs to the next job, and the
  /// lowest indices.
  ring,
  mean,  ///< The mean peak over ordered pairs. Ties go to the lowest indices.
  min,   ///< The weakest pair's peak. Ties go to the lowest indices.
};

std::string_view name_of(Objective objective);
/// Throws InputError, naming the choices.
Objective parse_objective(std::string_view name);

struct SelectRequest {
  int count = 1;  ///< GPUs in each group.
  Objective objective = Objective::ring;
  int groups = 1;
  std::vector<int> require;  ///< Each of these is in some group.
  std::vector<int> exclude;
  /// The GPUs that the job may use, if not all.
  std::optional<std::vector<int>> allowed;
  /// Bounds the search by work done, so that the answer repeats.
  std::int64_t step_limit = 400'000'000;
};

struct Group {
  std::vector<int> gpus;                  ///< Ascending indices.
  std::optional<double> score;            ///< The objective's peak in GB/s. One GPU has none.
  HopClass hop_class = HopClass::fabric;  ///< Set by the ring objective.
  /// The GB/s that its rings should attain, by which the ring objective ranks.
  std::optional<double> attained;
};

struct Selection {
  std::vector<Group> groups;  ///< In order of their first GPU.
  Objective objective = Objective::ring;
  bool optimal = true;  ///< False if the search stopped early.
  /// The weakest group's score, raised by as much as another choice might still outrank it.
  std::optional<double> bound;
  std::vector<int> candidates;  ///< The GPUs that it chose from.
  bool all_equal = false;       ///< The candidates are interchangeable.
};

/// Disjoint groups of GPUs, the weakest as strong as possible. On measured figures it holds as few
/// faulty GPUs and pairs as it can, and avoids slow pairs and unmeasured GPUs where that costs
/// little. Throws InputError for a request that contradicts itself, and Unavailable if there are
/// too few GPUs.
Selection select_gpus(const Topology& topology, const SelectRequest& request);

/// Scores a given set as select_gpus would.
Group score_gpus(const Topology& topology, std::vector<int> gpus, Objective objective);

}  // namespace gputopo
