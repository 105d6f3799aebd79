#pragma once

#include <map>
#include <vector>

#include "plan/predict/node_costs.hpp"
#include "plan/rings/link_words.hpp"
#include "plan/rings/ring_routes.hpp"

namespace gputopo {

enum class Way { in, out };

/// The time for which traffic keeps each direction of each link and NIC of a node busy.
class BusyTimes {
 public:
  /// `gpu` is one of the job's, and tells the generation of the links.
  BusyTimes(const Topology& topology, const Gpu& gpu)
      : topology_(topology), gpu_(gpu), links_(2 * topology.links().size()) {}

  void hop(const Route& route, const Gpu& from, const Gpu& to, double gigabytes);
  /// Equal routes take equal shares, so that numbering decides nothing.
  void send(const Job& job, const Gpu& from, const Gpu& to, double gigabytes);
  /// A ring's hops between the node's GPUs, and its ways in and out.
  void ring_inside(const Ring& ring, const RingRoutes& routes, double gigabytes);
  void ring_ends(const Ring& ring, const RingRoutes& routes, double gigabytes);
  /// These are for a GB of each rank. `ranks` counts those on other nodes too.
  void all_to_all(const Job& job, int ranks);
  void sendrecv(const Job& job, int ranks);

  TrafficCost cost() const;
  TrafficCost cost_of_ports() const;
  /// By NIC: the GB that cross its port.
  const std::map<int, double>& carried(Way way) const { return way == Way::in ? in_ : out_; }
  /// The seconds that the fullest conduits need at their peaks, and which those are.
  double seconds_at_peak() const { return seconds_at_peak_; }
  const std::vector<Conduit>& fullest() const { return fullest_; }

 private:
  void cross(const Route& route, int port, Way way, double gigabytes);
  void spread(const Gpu& gpu, const std::vector<int>& ports, Way way, double gigabytes);
  void follow(const Route& route, double gigabytes);
  void occupy(double& busy, Conduit conduit, double gigabytes, double attained,
              const LinkGeneration& generation);

  const Topology& topology_;
  const Gpu& gpu_;
  std::vector<double> links_;  // by channel
  std::map<std::pair<int, Way>, double> ports_;
  std::map<std::pair<int, int>, double> partitions_;
  std::map<std::pair<PartId, Way>, double> shared_;
  std::map<int, double> in_, out_;
  TrafficCost cost_;
  double seconds_at_peak_ = 0;
  std::vector<Conduit> fullest_;
};

/// Sets the two facts about a ring's routes that decide its protocols and latency.
void note_ring_routes(NodeCosts& costs, const Topology& topology, const RingRoutes& routes);

}  // namespace gputopo
