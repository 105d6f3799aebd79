#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "plan/rings/cycles.hpp"

namespace gputopo {

/// One direction of a link, between two vertices of the machine's graph.
struct Channel {
  int tail = 0;
  int head = 0;
  double capacity = 0;
};

/// A way from one stop to another.
struct Hop {
  int from = 0;
  int to = 0;
  std::vector<int> channels;
  bool indirect = false;
  int nic = -1;   ///< On a hop to or from the network: a position in Topology::nics().
  int rail = -1;  ///< That NIC's place among those of its host.
  int way = 0;    ///< Between GPUs: a position in job_routes.
};

/// The hops of one ring, in order from stop 0.
using Tour = std::vector<int>;

/// Rings as the solver sees them: each visits every stop once, and loads its hops' channels.
struct RingProblem {
  std::vector<int> stops;  ///< The vertex of each.
  int vertices = 0;
  std::vector<Channel> channels;
  std::vector<Hop> hops;
  /// Sets of many rings are not searched just to save indirect hops.
  bool thrifty = false;

  std::vector<double> capacities() const;
  /// By channel: how many rings with this share it has room for.
  std::vector<double> slots(double share) const;
  /// How many times the tours cross each channel.
  std::vector<int> loads(std::span<const Tour> tours) const;
  /// The total at which the most loaded channel is full, if the tours have equal shares.
  double peak(std::span<const Tour> tours) const;
  int indirect_hops(std::span<const Tour> tours) const;
  /// The groups of stops that hops join, with or without the indirect ones.
  int islands(bool with_indirect) const;
  /// Equal for two problems only if they are the same.
  std::string signature() const;
};

struct PricedTour {
  Tour tour;  ///< Empty if none was found.
  double cost = no_arc;
  bool proven = false;
};

/// Each hop's cost: the prices of its channels, plus `indirect_price` if it is indirect.
std::vector<double> hop_costs(const RingProblem& problem, std::span<const double> prices,
                              double indirect_price);

PricedTour cheapest_tour(const RingProblem& problem, std::span<const double> hop_costs,
                         const Tour& start, Effort effort, std::int64_t& steps);

}  // namespace gputopo
