// Rings across nodes and the all-gather bound against enumeration, on seeded random machines.

#include "gputopo/cluster_rings.hpp"

#include <gtest/gtest.h>

#include <map>
#include <random>

#include "base/collections.hpp"
#include "base/text.hpp"
#include "gputopo/catalog.hpp"
#include "gputopo/error.hpp"
#include "gputopo/load.hpp"
#include "gputopo/placement.hpp"
#include "plan/rings/rating.hpp"
#include "support/property.hpp"
#include "support/random_machine.hpp"
#include "support/ring_oracle.hpp"

namespace gputopo::test {
namespace {

constexpr double slack = 1e-6;
constexpr double unlimited = 1e18;

// A random machine with up to so many NIC cards, of one or two ports each.
Topology random_node(std::uint32_t seed, int gpus, unsigned most_cards = 3) {
  Machine machine = random_machine(seed, gpus).description();
  std::mt19937 random(seed + 1);
  for (auto cards = 1 + random() % most_cards; cards > 0; --cards) {
    const auto parent = machine.parts[machine.gpus[random() % gpus].part].parent;
    const PartId card =
        machine.add({.kind = PartKind::nic, .parent = parent, .pcie = PcieMode{4, 16}});
    const Rate speed{random() % 2 == 0 ? 12.5 : 25, Origin::reported};
    for (auto ports = 1 + random() % 2; ports > 0; --ports) {
      machine.nics.push_back({"ib" + std::to_string(machine.nics.size()), card, NicKind::infiniband,
                              PortState::up, speed});
    }
  }
  return Topology(machine);
}

// A ring's way through a node, worked out from routes alone.
struct Passage {
  HopClass hop_class = HopClass::fabric;
  std::map<int, double> fill;  // crossings over capacity, by channel; ports are negative
};

Passage passage_of(const Topology& node, const Ring& ring) {
  Passage passage;
  const auto cross = [&](const Route& route) {
    for (const Step step : route.steps) passage.fill[step.channel()] += 1 / node.capacity(step);
  };
  for (const Route& route : hops_of(node, ring)) {
    cross(route);
    if (route.kind == PathKind::multi_hop)
      passage.hop_class = std::max(passage.hop_class, HopClass::multi_hop);
    if (!route.on_fabric()) passage.hop_class = HopClass::pcie;
  }
  const Nic& in = node.nics()[ring.nic_in.value()];
  const Nic& out = node.nics()[ring.nic_out.value()];
  cross(node.host_route(in.part, node.gpu(ring.gpus.front()).part));
  cross(node.host_route(node.gpu(ring.gpus.back()).part, out.part));
  passage.fill[-1 - 2 * *ring.nic_in] = 1 / in.peak->gbps;
  passage.fill[-2 - 2 * *ring.nic_out] = 1 / out.peak->gbps;
  return passage;
}

double peak_through(const std::vector<const Passage*>& passages) {
  std::map<int, double> fill;
  double fullest = 0;
  for (const Passage* passage : passages) {
    for (const auto& [channel, more] : passage->fill)
      fullest = std::max(fullest, fill[channel] += more);
  }
  return count_of(passages) / fullest;
}

double peak_through(const Topology& node, const std::vector<Ring>& rings) {
  std::vector<Passage> passages;
  for (const Ring& ring : rings) passages.push_back(passage_of(node, ring));
  std::vector<const Passage*> all;
  for (const Passage& passage : passages) all.push_back(&passage);
  return peak_through(all);
}

// Every passage in the first class that has one.
std::vector<Passage> all_passages(const Topology& node) {
  std::map<HopClass, std::vector<Passage>> by_class;
  std::vector<int> order = node.gpu_indices();
  do {
    for (const int in : nearest_nics(node, node.gpu(order.front()))) {
      for (const int out : nearest_nics(node, node.gpu(order.back()))) {
        const Passage passage = passage_of(node, {order, in, out});
        by_class[passage.hop_class].push_back(passage);
      }
    }
  } while (std::ranges::next_permutation(order).found);
  return by_class.begin()->second;
}

double best_of_size(const std::vector<Passage>& all, int size,
                    std::vector<const Passage*> chosen = {}) {
  if (count_of(chosen) == size) return peak_through(chosen);
  double best = 0;
  const std::size_t first = chosen.empty() ? 0 : chosen.back() - all.data();
  chosen.push_back(nullptr);
  for (std::size_t next = first; next < all.size(); ++next) {
    chosen.back() = &all[next];
    best = std::max(best, best_of_size(all, size, chosen));
  }
  return best;
}

// The whole cluster as one graph, with every cut tried. Vertex 0 is the network.
double bound_by_listing_cuts(const Cluster& cluster) {
  std::vector<std::tuple<int, int, double>> links;
  std::vector<int> ranks{0};
  for (const NodeKind& kind : cluster.kinds()) {
    const Topology& node = kind.topology;
    for (int copy = 0; copy < kind.nodes; ++copy) {
      const int base = count_of(ranks);
      ranks.resize(base + node.parts().size());
      for (const int index : kind.gpus) ++ranks[base + node.gpu(index).part];
      for (const Link& link : node.links())
        links.emplace_back(base + link.a, base + link.b, link.peak.gbps);
      for (int port = 0; port < count_of(node.nics()) && cluster.nodes() > 1; ++port) {
        const auto owns = [&](const Gpu& gpu) { return has(nearest_nics(node, gpu), port); };
        const Nic& nic = node.nics()[port];
        if (std::ranges::any_of(node.gpus(), owns))
          links.emplace_back(base + nic.part, 0, nic.peak->gbps);
      }
    }
  }
  double least = unlimited;
  for (unsigned cut = 0; cut < 1U << ranks.size(); ++cut) {
    int held = 0;
    for (std::size_t vertex = 0; vertex < ranks.size(); ++vertex)
      held += (cut >> vertex & 1) != 0 ? ranks[vertex] : 0;
    double leaving = 0;
    for (const auto& [a, b, peak] : links) leaving += ((cut >> a ^ cut >> b) & 1) != 0 ? peak : 0;
    if (held > 0 && held < cluster.ranks()) least = std::min(least, leaving / held);
  }
  return least * (cluster.ranks() - 1);
}

Topology changed(const std::string& source, void (*change)(Machine&)) {
  Machine machine = load_topology(source).description();
  change(machine);
  return Topology(machine);
}

ClusterRings rings_on(const Topology& node, int nodes, std::vector<int> gpus = {}) {
  return cluster_rings(Cluster({{node, std::move(gpus), nodes}}));
}

TEST(ClusterRings, AreValidAndCarryWhatTheySay) {
  for_random_cases(1, 6, [](auto seed, int size) {
    std::vector<NodeKind> kinds{{random_node(seed, size), {}, 2}};
    for (unsigned more = 1; more <= seed % 3; ++more) {
      kinds.push_back({random_node(seed + more, 1 + static_cast<int>((seed / 3 + more) % 5))});
    }
    const ClusterRings found = cluster_rings(Cluster(kinds));
    double weakest = unlimited;
    for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
      const Topology& node = kinds[kind].topology;
      const auto& rings = found.by_kind.at(kind);
      EXPECT_EQ(rings.size(), found.by_kind.front().size());
      EXPECT_LE(rings.size(), 32);
      for (const Ring& ring : rings) {
        EXPECT_TRUE(std::ranges::is_permutation(ring.gpus, node.gpu_indices()));
        EXPECT_TRUE(has(nearest_nics(node, node.gpu(ring.gpus.front())), ring.nic_in));
        EXPECT_TRUE(has(nearest_nics(node, node.gpu(ring.gpus.back())), ring.nic_out));
      }
      weakest = std::min(weakest, peak_through(node, rings));
      EXPECT_NEAR(*rate_rings(node, rings).peak, peak_through(node, rings), slack);
    }
    EXPECT_NEAR(*found.peak, weakest, slack);
    EXPECT_GE(*found.bound + slack, *found.peak);
    EXPECT_GE(*found.cut_bound + slack, *found.peak);
    EXPECT_FALSE(found.bottleneck.empty());
  });
}

TEST(ClusterRings, NoListedSetCarriesMore) {
  for_random_cases(1, 4, [](auto seed, int size) {
    std::vector<NodeKind> kinds{{random_node(seed, size, 2), {}, 3}};
    if (seed % 2 == 0) kinds.push_back({random_node(seed + 1, 2, 2)});
    const ClusterRings found = cluster_rings(Cluster(kinds));
    HopClass needed = HopClass::fabric;
    std::vector<double> best(3, unlimited);  // for one ring, two and three
    for (const NodeKind& kind : kinds) {
      const auto all = all_passages(kind.topology);
      needed = std::max(needed, all.front().hop_class);
      best.resize(std::min<std::size_t>(best.size(), all.size() > 100  ? 1
                                                     : all.size() > 24 ? 2
                                                                       : 3));
      for (int i = 0; i < count_of(best); ++i)
        best[i] = std::min(best[i], best_of_size(all, i + 1));
    }
    EXPECT_EQ(found.hop_class, needed);
    EXPECT_GE(*found.peak + slack, std::ranges::max(best));
  });
}

// Each node's rings must carry the peak. Gives the hops between nodes on which some ring changes
// NIC.
int hops_that_change_rail(const Cluster& cluster, const ClusterRings& found) {
  const Topology& node = cluster.kinds().front().topology;
  const auto name = [&](std::optional<int> nic) { return node.nics()[nic.value()].name; };
  int changes = 0;
  for (int at = 0; at < cluster.nodes(); ++at) {
    const auto& ours = found.through(cluster, at);
    const auto& theirs = found.through(cluster, (at + 1) % cluster.nodes());
    EXPECT_GE(peak_through(node, ours) + slack, *found.peak);
    for (const Ring& ring : ours)
      EXPECT_TRUE(std::ranges::is_permutation(ring.gpus, cluster.kinds().front().gpus));
    const auto arrives_as_it_left = [&](const Ring& from, const Ring& to) {
      return name(from.nic_out) == name(to.nic_in);
    };
    changes += std::ranges::equal(ours, theirs, arrives_as_it_left) ? 0 : 1;
  }
  return changes;
}

TEST(ClusterRings, KeepToTheirRailsOrSayWhatCrosses) {
  for_random_cases(1, 6, [](auto seed, int size) {
    const Cluster cluster({{random_node(seed, size, 5), {}, 2 + static_cast<int>(seed % 4)}});
    const ClusterRings found = cluster_rings(cluster);
    const int changes = hops_that_change_rail(cluster, found);
    EXPECT_LE(changes, cluster.nodes() % 2);
    EXPECT_EQ(changes, std::ranges::count_if(found.notes, [](const Message& note) {
                return contains(note, "rings change rail");
              }));
  });
}

// On pcie-8gpu, leaving by the NIC of entry crosses the sockets twice, which would cost peak.
TEST(ClusterRings, CatalogMachinesKeepToTheirRails) {
  for (const CatalogEntry& entry : catalog()) {
    const Topology node = load_topology(std::string(entry.name));
    for (const int nodes : {2, 5}) {
      if (node.nics().empty()) continue;
      const Cluster cluster({{node, {}, nodes}});
      EXPECT_EQ(hops_that_change_rail(cluster, cluster_rings(cluster)),
                entry.name == "pcie-8gpu" ? nodes % 2 : 0)
          << entry.name << " on " << nodes << " nodes";
    }
  }
}

// Each node swaps the two rails, so an odd number of them cannot lead back to the first.
TEST(ClusterRings, TwoRailsCrossOnceOnAnOddNumberOfNodes) {
  EXPECT_TRUE(contains(rings_on(load_topology("dgx-h100"), 3, {0, 1}).notes.at(0),
                       "from node 2 to node 0 (mlx5_3 to mlx5_0, mlx5_0 to mlx5_3)"));
}

TEST(ClusterRings, RenumberingChangesNoProvenScore) {
  for_random_cases(2, 5, [](auto seed, int size) {
    const Topology node = random_node(seed, size);
    const ClusterRings before = rings_on(node, 2),
                       after = rings_on(renumbered(node, seed).topology, 2);
    EXPECT_LE(*before.peak, *after.bound + slack);
    EXPECT_LE(*after.peak, *before.bound + slack);
    EXPECT_NEAR(*before.cut_bound, *after.cut_bound, slack);
  });
}

TEST(ClusterRings, CutBoundIsTheNarrowestOfAllCuts) {
  int compared = 0;
  for (std::uint32_t seed = 0; seed < 400; ++seed) {
    const int nodes = 1 + static_cast<int>(seed % 3);
    std::vector<NodeKind> kinds{{random_node(seed, nodes == 1 ? 5 : 4 - nodes, 2), {}, nodes}};
    if (nodes == 1 && seed % 2 == 0)
      kinds = {{random_node(seed, 3, 2)}, {random_node(seed + 1, 1, 1)}};
    if (nodes == 1 && seed % 5 == 0) kinds[0].gpus = {0, kinds[0].topology.gpus().back().index};
    int parts = 0;
    for (const NodeKind& kind : kinds) parts += kind.nodes * count_of(kind.topology.parts());
    if (parts > 13) continue;
    const Cluster cluster(kinds);
    EXPECT_NEAR(*cluster_rings(cluster).cut_bound, bound_by_listing_cuts(cluster), slack) << seed;
    ++compared;
  }
  EXPECT_GT(compared, 100);
}

TEST(ClusterRings, FillEveryPortOfADgx) {
  const ClusterRings h100 = rings_on(load_topology("dgx-h100"), 4);
  EXPECT_DOUBLE_EQ(*h100.peak, 400);
  EXPECT_EQ(h100.bottleneck, "the network ports of 8 NICs (50 GB/s each)");
  const ClusterRings a100 = rings_on(load_topology("dgx-a100"), 4);
  EXPECT_DOUBLE_EQ(*a100.peak, 200);
  for (const Ring& ring : a100.by_kind.front()) EXPECT_EQ(ring.nic_in, ring.nic_out);
}

TEST(ClusterRings, MixedKindsGetThePeakOfTheWeakestAndNameIt) {
  const ClusterRings found = cluster_rings(
      Cluster({{load_topology("dgx-h100"), {}, 2}, {load_topology("dgx-a100"), {}, 3}}));
  EXPECT_DOUBLE_EQ(*found.peak, 200);
  EXPECT_TRUE(found.bottleneck.ends_with("on nodes 2-4 (dgx-a100)")) << found.bottleneck;
}

TEST(ClusterRings, ARackIsProvedToBeLimitedByItsFabric) {
  const ClusterRings found = rings_on(load_topology("gb200-nvl72"), 4);
  EXPECT_DOUBLE_EQ(*found.peak, 900);
  EXPECT_DOUBLE_EQ(*found.bound, 900);
  EXPECT_TRUE(found.bottleneck.starts_with("the NVLink connections")) << found.bottleneck;
}

TEST(ClusterRings, OneGpuANodeGetsItsOwnPort) {
  const Topology node = load_topology("dgx-h100");
  EXPECT_DOUBLE_EQ(*rings_on(node, 4, {3}).peak, 50);
  EXPECT_FALSE(rings_on(node, 1, {3}).peak);
  EXPECT_FALSE(rings_on(node, 1, {3}).cut_bound);
}

TEST(ClusterRings, OneNodeNamesItsFabric) {
  EXPECT_EQ(rings_on(load_topology("dgx-h100"), 1).bottleneck,
            "the NVLink connections between GPUs 0-7 and the switch (450 GB/s each)");
}

TEST(ClusterRings, AnAssumedLimitGetsANote) {
  const Topology node = changed("dgx-h100", [](Machine& machine) {
    for (Nic& nic : machine.nics) nic.peak->origin = Origin::assumed;
  });
  EXPECT_TRUE(contains(rings_on(node, 2).notes.at(0), "assumed speed of the network ports"));
  EXPECT_TRUE(rings_on(load_topology("dgx-h100"), 2).notes.empty());
}

TEST(ClusterRings, RefuseANodeWithNoNicOrNoSpeed) {
  EXPECT_THROW(rings_on(changed("dgx-h100", [](Machine& machine) { machine.nics.clear(); }), 2),
               Unavailable);
  const Topology unrated = changed("dgx-h100", [](Machine& machine) {
    for (Nic& nic : machine.nics) nic.peak.reset();
  });
  EXPECT_DOUBLE_EQ(*rings_on(unrated, 1).peak, 450);
  try {
    rings_on(unrated, 2);
    ADD_FAILURE() << "a speed was made up";
  } catch (const InputError& error) {
    EXPECT_TRUE(contains(error.what(), "nic_speed="));
  }
}

TEST(ClusterRings, HostsAreOneNodeOnlyIfAFabricJoinsThem) {
  const std::vector<int> two_trays{0, 1, 2, 3, 4, 5, 6, 7};
  EXPECT_DOUBLE_EQ(*rings_on(load_topology("gb200-nvl72"), 2, two_trays).peak, 400);
  const Topology apart = changed("gb200-nvl72", [](Machine& machine) {
    std::erase_if(machine.wiring, [](const Wiring& wire) { return wire.kind == LinkKind::nvlink; });
  });
  EXPECT_THROW(rings_on(apart, 2, two_trays), Unavailable);
}

}  // namespace
}  // namespace gputopo::test
