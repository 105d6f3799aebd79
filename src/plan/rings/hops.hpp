#pragma once

#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "gputopo/rings.hpp"
#include "plan/rings/passengers.hpp"
#include "plan/rings/problem.hpp"

namespace gputopo {

/// The GPUs with these indices, ascending. Throws InputError for an unknown or repeated one.
Job job_of(const Topology& topology, std::vector<int> indices);

/// The first class that allows such a path, if any does.
std::optional<HopClass> class_of(PathKind kind);

/// A port's place among those of its host. Like hosts have that port on the same rail.
int rail_of(const Topology& topology, int nic);

/// A port's GB/s. Throws InputError if it is unknown.
double peak_of(const Nic& nic);

/// Whether rings close inside the node, or through the network, which is then their last stop.
enum class Closing { inside, through_network };

/// What the links' capacities are.
enum class Rates { peak, attained };

/// How much of a node a problem spells out.
struct Detail {
  /// Through the network, the problem then lacks the passengers' NICs, and may be poorer for it.
  bool folds_passengers = true;
  bool relays_to_nics = false;  ///< These hops come last, so that the others keep their numbers.
  bool equal_routes = true;     ///< Else a pair has only its first.
};

/// The problem of a job's rings, in the first hop class that closes one.
struct PosedRings {
  /// The GPUs of each stop. A ring visits the partitions of a device in a row, so they are one.
  std::vector<Job> stops;
  Passengers passengers;
  HopClass hop_class = HopClass::fabric;
  RingProblem problem;  ///< Empty if there is just one stop, and no network.
  Tour first;
  /// The peak between the partitions of a stop, which also limits the rings.
  double internal_peak = no_arc;
  /// No ring closes in an earlier class. Past 18 stops, one may have been missed.
  bool class_proven = true;

  /// A tour of `problem` as GPUs and NICs.
  Ring ring_of(Tour tour) const;
};

/// Turns jobs on one topology into ring problems, remembering the routes.
class HopTable {
 public:
  explicit HopTable(Topology topology, Rates rates = Rates::peak)
      : topology_(std::move(topology)), rates_(rates) {}

  /// Nothing if no ring closes in the classes up to `last`.
  std::optional<PosedRings> pose(const Job& job, HopClass last, std::int64_t& steps,
                                 Closing closing = Closing::inside, Detail detail = {});

 private:
  const std::vector<Route>& routes(const Gpu& from, const Gpu& to, const Job& job);
  /// Nothing if the hops of this class leave the stops apart.
  std::optional<RingProblem> problem_for(const std::vector<Job>& stops, const Job& job,
                                         HopClass hop_class, Closing closing, Detail detail);

  Topology topology_;
  Rates rates_;
  std::unordered_map<std::int64_t, std::vector<Route>> routes_;
  std::vector<Route> routes_of_job_;
};

}  // namespace gputopo
