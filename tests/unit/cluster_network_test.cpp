// A cluster on a network, against a count of each flow on fabrics whose shape the test knows.

#include "gputopo/cluster_network.hpp"

#include <gtest/gtest.h>

#include <map>
#include <numeric>
#include <random>

#include "base/collections.hpp"
#include "base/text.hpp"
#include "gputopo/cluster_trees.hpp"
#include "gputopo/error.hpp"
#include "gputopo/layout.hpp"
#include "gputopo/load.hpp"
#include "plan/network/uplink_loads.hpp"

namespace gputopo::test {
namespace {

// Each domain has a leaf for each rail, and each pod a spine. A core switch joins the pods.
struct RailFabric {
  int rails = 1, pods = 1, domains_a_pod = 2, hosts_a_domain = 4;
  double port = 25, leaf_uplink = 25, spine_uplink = 25;

  int hosts() const { return pods * domains_a_pod * hosts_a_domain; }
  int domain_of(int host) const { return host / hosts_a_domain; }
  int pod_of(int host) const { return domain_of(host) / domains_a_pod; }

  Cabling cabling() const {
    Cabling made{.physical = true};
    const int leaves = pods * domains_a_pod * rails;
    for (int at = 0; at < leaves + pods + (pods > 1 ? 1 : 0); ++at)
      made.switches.push_back({"s" + std::to_string(at)});
    for (int leaf = 0; leaf < leaves; ++leaf) {
      made.cables.push_back(
          {.a = leaf, .b = leaves + leaf / rails / domains_a_pod, .rate = {"", leaf_uplink}});
    }
    for (int pod = 0; pods > 1 && pod < pods; ++pod)
      made.cables.push_back({.a = leaves + pod, .b = leaves + pods, .rate = {"", spine_uplink}});
    for (int host = 0; host < hosts(); ++host) {
      made.hosts.push_back({"h" + std::to_string(host)});
      for (int rail = 0; rail < rails; ++rail) {
        made.ports.push_back({.host = host,
                              .leaf = domain_of(host) * rails + rail,
                              .device = "mlx5_" + std::to_string(rail),
                              .rate = {"", port}});
      }
    }
    return made;
  }
};

ClusterNetwork placed_on(const Cabling& cabling, const std::string& machine,
                         const std::vector<int>& gpus, const std::vector<int>& hosts) {
  std::vector<std::string> names;
  for (const int host : hosts) names.push_back(cabling.hosts[host].name);
  return {Cluster({{load_topology(machine), gpus, count_of(hosts)}}), Network(cabling), names};
}

ClusterRings rings_of_placed(const ClusterNetwork& placed) {
  return cluster_rings(placed.cluster(), placed);
}

std::string notes_of_placed(const ClusterNetwork& placed) {
  return join({placed.notes().begin(), placed.notes().end()}, "\n");
}

const std::vector<int> in_leaf_order{0, 1, 2, 3, 4, 5, 6, 7}, alternating{0, 4, 1, 5, 2, 6, 3, 7};

TEST(ClusterNetwork, TheOrderOfHostsDecidesWhatTheUplinksLeave) {
  const Cabling cabling = RailFabric{}.cabling();
  const ClusterNetwork good = placed_on(cabling, "dgx-a100", {0}, in_leaf_order),
                       bad = placed_on(cabling, "dgx-a100", {0}, alternating);
  EXPECT_DOUBLE_EQ(*rings_of_placed(good).peak, 25);
  const ClusterRings rings = rings_of_placed(bad);
  EXPECT_DOUBLE_EQ(*rings.peak, 6.25);
  EXPECT_DOUBLE_EQ(*rings.bound, 6.25);
  EXPECT_EQ(rings.bottleneck, "the uplinks of domains s0, s1 (25 GB/s a domain)");
  const CollectiveModel model(bad.cluster(), rings, &bad);
  for (const Collective collective : {Collective::all_gather, Collective::sendrecv})
    EXPECT_NEAR(model.best(collective, 1ULL << 36)->busbw, 5.85, 0.2);
  // 16 flows of an eighth each cross an uplink.
  EXPECT_NEAR(model.best(Collective::all_to_all, 1ULL << 36)->busbw, 0.9 * 12.5 * 7 / 8, 0.2);
}

TEST(ClusterNetwork, APortOfNoKnownNameIsTheJobsOwnNic) {
  Cabling cabling = RailFabric{}.cabling();
  for (HostPort& port : cabling.ports) port.device = "ibp1s0";
  const ClusterNetwork placed = placed_on(cabling, "dgx-a100", {4}, in_leaf_order);
  const Ring ring = rings_of_placed(placed).by_kind[0][0];
  EXPECT_EQ(placed.cluster().kinds()[0].topology.nics()[*ring.nic_out].name, "mlx5_6");
}

TEST(ClusterNetwork, NamesThatMixComputeAndStorageNicsAreMatchedInOrder) {
  const Cabling cabling = RailFabric{.rails = 8, .port = 50, .leaf_uplink = 200}.cabling();
  EXPECT_DOUBLE_EQ(*rings_of_placed(placed_on(cabling, "dgx-h100", {}, {0, 1})).peak, 400);
}

TEST(ClusterNetwork, AHostThatIsCabledWorseIsAKindOfItsOwn) {
  Cabling slow = RailFabric{.rails = 4, .leaf_uplink = 100}.cabling(), short_of_one = slow;
  slow.ports[2 * 4 + 1].rate.gbps = 12.5;
  short_of_one.ports.erase(short_of_one.ports.begin() + 2 * 4 + 1);
  for (const auto& [cabling, peak] : {std::pair(slow, 87.5), {short_of_one, 75.0}}) {
    const ClusterNetwork placed = placed_on(cabling, "perlmutter", {}, {0, 1, 2, 3});
    const ClusterRings rings = rings_of_placed(placed);
    EXPECT_EQ(placed.cluster().kinds().size(), 3U);
    EXPECT_NEAR(*rings.peak, peak, 1e-6);
    EXPECT_TRUE(rings.bottleneck.ends_with("on node 2 (h2)")) << rings.bottleneck;
    EXPECT_TRUE(notes_of_placed(placed).ends_with(" h2")) << notes_of_placed(placed);
  }
}

TEST(ClusterNetwork, WhatIsUnknownLimitsNothing) {
  Cabling scheduler = RailFabric{}.cabling(), unplaced = scheduler, unrated = scheduler;
  scheduler.physical = false;
  const ClusterNetwork by_scheduler = placed_on(scheduler, "dgx-a100", {}, alternating);
  EXPECT_DOUBLE_EQ(*rings_of_placed(by_scheduler).peak, 200);
  EXPECT_TRUE(contains(notes_of_placed(by_scheduler), "gives no rates"));

  for (Cable& cable : unrated.cables) cable.rate = {};
  const ClusterNetwork by_unrated = placed_on(unrated, "dgx-a100", {0}, alternating);
  EXPECT_DOUBLE_EQ(*rings_of_placed(by_unrated).peak, 25);
  EXPECT_TRUE(contains(notes_of_placed(by_unrated), "no uplinks of known rate"));

  append(unplaced.hosts, {{"h8"}, {"h9"}});
  const ClusterNetwork partly = placed_on(unplaced, "dgx-a100", {0}, {0, 8, 1, 9});
  EXPECT_DOUBLE_EQ(*rings_of_placed(partly).peak, 25);
  EXPECT_TRUE(contains(notes_of_placed(partly), "does not place h8, h9"));
}

TEST(ClusterNetwork, AChangeOfRailLoadsTheUplinksOfALoneDomain) {
  const Cabling cabling = RailFabric{.rails = 4, .domains_a_pod = 1, .leaf_uplink = 8}.cabling();
  const ClusterNetwork placed = placed_on(cabling, "perlmutter", {}, {0, 1, 2, 3});
  EXPECT_DOUBLE_EQ(*rings_of_placed(placed).peak, 100);
  // Each node's last GPU sends to the next one's first.
  EXPECT_DOUBLE_EQ(*rate_layout(placed.cluster(), parse_layout("pp=16"), 1 << 30, &placed)[0].peak,
                   2);
}

TEST(ClusterNetwork, HostsThatNoSwitchJoinsAreRefused) {
  Cabling cabling = RailFabric{}.cabling();
  cabling.cables.clear();
  EXPECT_THROW(placed_on(cabling, "dgx-a100", {0}, {0, 4}), Unavailable);
}

// Counts flows between the ports of hosts one by one.
class FlowCount {
 public:
  FlowCount(const RailFabric& fabric, const std::vector<int>& hosts)
      : fabric_(fabric), hosts_(hosts) {}

  void add(int from_node, int from_rail, int to_node, int to_rail, double gigabytes) {
    const int from = hosts_[from_node], to = hosts_[to_node];
    if (from == to) return;
    if (fabric_.domain_of(from) != fabric_.domain_of(to) || from_rail != to_rail) {
      by_rail_[{fabric_.domain_of(from), 0}][from_rail] += gigabytes;
      by_rail_[{fabric_.domain_of(to), 1}][to_rail] += gigabytes;
    }
    if (fabric_.pod_of(from) == fabric_.pod_of(to)) return;
    by_pod_[{fabric_.pod_of(from), 0}] += gigabytes;
    by_pod_[{fabric_.pod_of(to), 1}] += gigabytes;
  }

  double seconds() const {
    double most = 0;
    for (const auto& [place, rails] : by_rail_) {
      double sum = 0;
      for (const auto& [rail, gigabytes] : rails) sum += gigabytes;
      most = std::max(most, sum / (count_of(rails) * fabric_.leaf_uplink));
    }
    for (const auto& [place, sum] : by_pod_) most = std::max(most, sum / fabric_.spine_uplink);
    return most;
  }

 private:
  const RailFabric& fabric_;
  const std::vector<int>& hosts_;
  std::map<std::pair<int, int>, std::map<int, double>> by_rail_;
  std::map<std::pair<int, int>, double> by_pod_;
};

// A node of perlmutter has a NIC for each of its four GPUs, and GPU 3 has the first.
int rail_of_rank(int rank) { return 3 - rank % 4; }

void expect_counted_rings(const RailFabric& fabric, const std::vector<int>& hosts,
                          const ClusterNetwork& placed) {
  const Cluster& cluster = placed.cluster();
  const ClusterRings rings = rings_of_placed(placed);
  const int count = count_of(rings.by_kind[0]);
  FlowCount by_rings(fabric, hosts), by_trees(fabric, hosts);
  const auto add = [](FlowCount& flows, int from, int to, double gigabytes) {
    flows.add(from / 4, rail_of_rank(from), to / 4, rail_of_rank(to), gigabytes);
  };
  for (int rank = 0; rank < cluster.ranks(); ++rank) {
    for (int ring = 0; ring < count; ++ring) {
      add(by_rings, rank, ring_neighbours(cluster, rings, ring, rank).next, 1.0 / count);
      for (const int tree : {0, 1}) {
        TreeNeighbours peers = tree_neighbours(cluster, rings, ring, tree, rank);
        if (peers.parent) peers.children.push_back(*peers.parent);
        for (const int peer : peers.children) add(by_trees, rank, peer, 0.5 / count);
      }
    }
  }
  EXPECT_NEAR(1 / *rings.peak, std::max(by_rings.seconds(), 1 / 100.0), 1e-9);
  EXPECT_NEAR(tree_uplinks(cluster, rings, placed).seconds, by_trees.seconds(), 1e-9);
  EXPECT_LE(*rings.peak, *rings.bound * (1 + 1e-9));
  EXPECT_LE(*rings.peak, *rings.cut_bound * (1 + 1e-9));
}

void expect_counted_groups(const RailFabric& fabric, const std::vector<int>& hosts,
                           const ClusterNetwork& placed, const GroupKind& kind, int stride) {
  const int ranks = placed.cluster().ranks();
  const bool to_all = kind.collective == Collective::all_to_all;
  FlowCount flows(fabric, hosts);
  for (int rank = 0; rank < ranks; ++rank) {
    const int place = rank / stride % kind.size;
    for (int step = 1; step < (to_all ? kind.size : 2); ++step) {
      const int peer = rank + ((place + step) % kind.size - place) * stride;
      flows.add(rank / 4, rail_of_rank(rank), peer / 4, rail_of_rank(peer),
                to_all ? 1.0 / (kind.size - 1) : 1);
    }
  }
  const Layout layout{{"inner", stride, Collective::sendrecv},
                      kind,
                      {"outer", ranks / stride / kind.size, Collective::sendrecv}};
  const double in_nodes = 1 / *rate_layout(placed.cluster(), layout, 1 << 30)[1].peak;
  const GroupRate rate = rate_layout(placed.cluster(), layout, 1 << 30, &placed)[1];
  EXPECT_NEAR(1 / *rate.peak, std::max(in_nodes, flows.seconds()), 1e-9)
      << kind.name << '=' << kind.size << " at a stride of " << stride;
  EXPECT_LT(*rate.busbw, *rate.peak);
}

TEST(ClusterNetwork, LoadsAreThoseOfACountOfEachFlow) {
  for (std::uint32_t seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto up_to = [&](int most) { return 1 + static_cast<int>(random() % most); };
    const RailFabric fabric{4,  up_to(2),       1 + up_to(2),  1 + up_to(3),
                            25, 3.0 * up_to(8), 9.0 * up_to(8)};
    std::vector<int> hosts(fabric.hosts());
    std::iota(hosts.begin(), hosts.end(), 0);
    for (int at = 1; seed % 4 != 0 && at < count_of(hosts); ++at)
      std::swap(hosts[at], hosts[up_to(at + 1) - 1]);
    hosts.resize(1 + up_to(count_of(hosts) - 1));
    const ClusterNetwork placed = placed_on(fabric.cabling(), "perlmutter", {}, hosts);
    expect_counted_rings(fabric, hosts, placed);
    const int ranks = placed.cluster().ranks();
    for (int tries = 0; tries < 60; ++tries) {
      const int stride = up_to(8), size = 1 + up_to(ranks - 1);
      if (ranks % (stride * size) != 0) continue;
      expect_counted_groups(fabric, hosts, placed, {"ep", size, Collective::all_to_all}, stride);
      expect_counted_groups(fabric, hosts, placed, {"pp", size, Collective::sendrecv}, stride);
      // With one rank on a node, a group's rings can only go as its sendrecv does.
      if (stride >= 4) expect_counted_groups(fabric, hosts, placed, {"dp", size}, stride);
    }
  }
}

}  // namespace
}  // namespace gputopo::test
