#pragma once

#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "gputopo/rings.hpp"
#include "plan/rings/problem.hpp"

namespace gputopo {

using Job = std::vector<const Gpu*>;

/// The GPUs with these indices, ascending. Throws InputError for an unknown or repeated one.
Job job_of(const Topology& topology, std::vector<int> indices);

/// The first class that allows such a path, if any does.
std::optional<HopClass> class_of(PathKind kind);

/// A port's GB/s. Throws InputError if it is unknown.
double peak_of(const Nic& nic);

/// Whether rings close inside the node, or through the network, which is then their last stop.
enum class Closing { inside, through_network };

/// The problem of a job's rings, in the first hop class that closes one.
struct PosedRings {
  /// The GPUs of each stop. A ring visits the partitions of a device in a row, so they are one.
  std::vector<Job> stops;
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
  explicit HopTable(Topology topology) : topology_(std::move(topology)) {}

  /// Nothing if no ring closes in the classes up to `last`.
  std::optional<PosedRings> pose(const Job& job, HopClass last, std::int64_t& steps,
                                 Closing closing = Closing::inside);

 private:
  const Route& route(const Gpu& from, const Gpu& to);
  /// Nothing if the hops of this class leave the stops apart.
  std::optional<RingProblem> problem_for(const std::vector<Job>& stops, const Job& job,
                                         HopClass hop_class, Closing closing);

  Topology topology_;
  std::unordered_map<std::int64_t, Route> routes_;
};

}  // namespace gputopo
