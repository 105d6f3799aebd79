// Domains against the way that a fabric was made, and the choice of hosts against enumeration.

#include "gputopo/network.hpp"

#include <gtest/gtest.h>

#include <bit>
#include <random>
#include <set>

#include "base/collections.hpp"
#include "base/hostlist.hpp"
#include "gputopo/error.hpp"
#include "gputopo/host_choice.hpp"
#include "support/property.hpp"

namespace gputopo::test {
namespace {

using Names = std::vector<std::string>;

int add_switch(Cabling& cabling) {
  cabling.switches.push_back({"s" + std::to_string(cabling.switches.size())});
  return count_of(cabling.switches) - 1;
}

// A scheduler's tree, whose hosts are dealt to the leaves at random.
Cabling random_tree(std::uint32_t seed, int hosts, int leaves) {
  std::mt19937 random(seed);
  Cabling cabling{.open_top = true};
  std::vector<int> level;
  while (count_of(level) < leaves) level.push_back(add_switch(cabling));
  for (int host = 0; host < hosts; ++host) {
    cabling.hosts.push_back({"n" + std::to_string(host)});
    cabling.ports.push_back({host, level[std::min(random() % leaves, random() % leaves)]});
  }
  for (auto tiers = random() % 3; tiers > 0; --tiers) {
    std::vector<int> parents;
    while (parents.size() < (level.size() + 1) / 2) parents.push_back(add_switch(cabling));
    for (const int child : level)
      cabling.cables.push_back({child, parents[random() % parents.size()]});
    level = parents;
  }
  return cabling;
}

// The domains of each tier from the widest, and then the segments that the narrowest have room for.
std::vector<int> cost_of_hosts(const Network& network, const std::vector<int>& hosts, int segment) {
  std::vector<int> cost;
  std::set<int> domains;
  for (int tier = std::max(1, count_of(network.tiers())) - 1; tier >= 0; --tier) {
    domains.clear();
    for (const int host : hosts) domains.insert(network.domain_of(host, tier).value());
    cost.push_back(count_of(domains));
  }
  int& room = cost.emplace_back();
  for (const int domain : domains) room += count_of(network.narrowest()[domain].hosts) / segment;
  return cost;
}

std::optional<std::vector<int>> least_cost_by_listing(const Network& network, int count,
                                                      int segment) {
  std::optional<std::vector<int>> least;
  const int size = count_of(network.cabling().hosts);
  for (unsigned set = 0; set < 1U << size; ++set) {
    if (std::popcount(set) != count) continue;
    std::vector<int> hosts, shares(network.narrowest().size());
    for (int host = 0; host < size; ++host) {
      if ((set >> host & 1U) == 0) continue;
      hosts.push_back(host);
      ++shares[*network.domain_of(host)];
    }
    if (std::ranges::any_of(shares, [&](int share) { return share % segment != 0; })) continue;
    const auto cost = cost_of_hosts(network, hosts, segment);
    if (!least || cost < *least) least = cost;
  }
  return least;
}

std::vector<int> positions_of(const Network& network, const Names& names) {
  std::vector<int> hosts;
  for (const std::string& name : names) hosts.push_back(network.find_host(name).value());
  return hosts;
}

void expect_each_domain_entered_once(const Network& network, const HostChoice& choice) {
  const auto hosts = positions_of(network, choice.hosts);
  EXPECT_EQ(sorted_unique(hosts).size(), hosts.size());
  for (int tier = 0; tier < count_of(network.tiers()); ++tier) {
    std::vector<int> path;
    for (const int host : hosts) path.push_back(*network.domain_of(host, tier));
    path.erase(std::unique(path.begin(), path.end()), path.end());
    EXPECT_EQ(sorted_unique(path).size(), path.size());
    EXPECT_EQ(choice.tiers.at(tier),
              (TierUse{count_of(path), path.size() > 1 ? count_of(path) : 0}));
  }
}

TEST(Hosts, EqualEnumeration) {
  for (const int segment : {1, 1, 2, 3}) {
    for_random_cases(4, 12, [&](std::uint32_t seed, int size) {
      const Network network(random_tree(seed, size, 2 + static_cast<int>(seed % 7)));
      const int count = segment * (1 + static_cast<int>(seed / 7 % (size / segment)));
      const HostRequest request{.count = count, .segment = segment};
      const auto least = least_cost_by_listing(network, count, segment);
      if (!least) {
        EXPECT_THROW(choose_hosts(network, request), Unavailable);
        return;
      }
      const HostChoice choice = choose_hosts(network, request);
      const auto hosts = positions_of(network, choice.hosts);
      ASSERT_EQ(count_of(hosts), count);
      EXPECT_EQ(cost_of_hosts(network, hosts, segment), *least);
      EXPECT_TRUE(choice.optimal);
      expect_each_domain_entered_once(network, choice);
      for (int at = 0; at < count; ++at)
        EXPECT_EQ(network.domain_of(hosts[at]), network.domain_of(hosts[at - at % segment]));
    });
  }
}

TEST(Hosts, AnyLimitOfStepsKeepsTheFewestDomainsOrSaysThatItStopped) {
  int stopped = 0, loose = 0;
  for_random_cases(100, 200, [&](std::uint32_t seed, int size) {
    const Network network(random_tree(seed, size, 24));
    HostRequest request{.count = 1 + static_cast<int>(seed % (size - 1))};
    const HostChoice best = choose_hosts(network, request);
    request.step_limit = 100 << (seed / 256 % 9);
    const HostChoice hurried = choose_hosts(network, request);
    ASSERT_EQ(count_of(hurried.hosts), request.count);
    expect_each_domain_entered_once(network, hurried);
    EXPECT_EQ(hurried.tiers.back(), best.tiers.back());
    EXPECT_TRUE(!hurried.optimal || hurried.tiers == best.tiers);
    stopped += hurried.optimal ? 0 : 1;
    loose += hurried.optimal && hurried.hosts != best.hosts ? 1 : 0;
  });
  EXPECT_GT(stopped, 0);
  EXPECT_GT(loose, 0);
}

// Three pods of three groups of six hosts, with a leaf for each group and rail.
struct PodFabric {
  static constexpr int pods = 3, groups = 3, hosts = 6;
  Cabling cabling{.physical = true};
  std::vector<int> leaves, spines, cores;

  explicit PodFabric(int rails) {
    const CableRate hdr{"4xHDR", 25};
    for (int core = 0; core < 2; ++core) cores.push_back(add_switch(cabling));
    for (int group = 0; group < pods * groups; ++group) {
      for (int spine = 0; spine < 3 && group % groups == 0; ++spine) {
        spines.push_back(add_switch(cabling));
        for (const int core : cores) cabling.cables.push_back({spines.back(), core, 0, 0, hdr});
      }
      for (int host = 0; host < hosts; ++host)
        cabling.hosts.push_back({"gpu" + std::to_string(group * hosts + host)});
      for (int rail = 0; rail < rails; ++rail) {
        leaves.push_back(add_switch(cabling));
        for (const int spine : std::span(spines).last(3))
          cabling.cables.push_back({leaves.back(), spine, 0, 0, hdr});
        for (int host = 0; host < hosts; ++host) plug(group * hosts + host, leaves.back(), rail);
      }
    }
  }

  void plug(int host, int leaf, int device) {
    cabling.ports.push_back({.host = host,
                             .leaf = leaf,
                             .device = "mlx5_" + std::to_string(device),
                             .rate = {"4xHDR", 25}});
  }

  void add_host(const std::string& name, int leaf) {
    cabling.hosts.push_back({name});
    plug(count_of(cabling.hosts) - 1, leaf, 0);
  }

  // A leaf for storage on two pods' spines, a leaf whose hosts are off, and hosts higher up.
  void add_clutter() {
    const int storage = add_switch(cabling), empty = add_switch(cabling);
    append(cabling.cables,
           {{storage, spines[0]}, {storage, spines[3]}, {empty, spines[1]}, {empty, spines[2]}});
    for (const char* name : {"oss1", "oss2", "oss3"}) add_host(name, storage);
    add_host("ufm1", cores[0]);
    add_host("login1", spines[4]);
  }
};

TEST(Network, TiersFollowTheWiringDespiteClutterAndAFault) {
  for_random_cases(1, 4, [](std::uint32_t seed, int rails) {
    std::mt19937 random(seed);
    PodFabric fabric(rails);
    auto& ports = fabric.cabling.ports;
    const auto port = ports.begin() + static_cast<int>(random() % ports.size());
    const auto fault = random() % 4;
    if (fault == 0 && rails > 1) ports.erase(port);
    if (fault == 1 && rails > 2) port->leaf = fabric.leaves[random() % fabric.leaves.size()];
    if (fault == 2) fabric.cabling.cables.back().b = fabric.spines[0];
    if (fault == 3) fabric.cabling.cables.pop_back();
    fabric.add_clutter();
    std::ranges::shuffle(ports, random);
    const Network network(fabric.cabling);
    ASSERT_EQ(network.tiers().size(), 2);
    EXPECT_EQ(network.rails(), rails);
    for (int host = 0; host < count_of(fabric.cabling.hosts); ++host) {
      const bool computes = host < PodFabric::pods * PodFabric::groups * PodFabric::hosts;
      EXPECT_EQ(network.cabling().hosts[host].role,
                computes ? HostRole::compute : HostRole::service);
      EXPECT_EQ(network.domain_of(host),
                computes ? std::optional(host / PodFabric::hosts) : std::nullopt);
      if (!computes) continue;
      EXPECT_EQ(network.domain_of(host, 1), host / PodFabric::hosts / PodFabric::groups);
    }
    for (int leaf = 0; leaf < count_of(fabric.leaves); ++leaf)
      EXPECT_EQ(network.rail_of(fabric.leaves[leaf]), leaf % rails);
  });
}

TEST(Network, OversubscriptionIsWhatEntersATierOverWhatLeavesIt) {
  PodFabric fabric(2);
  const int empty = add_switch(fabric.cabling);
  fabric.cabling.cables.push_back({empty, fabric.spines[0]});
  const Network network(fabric.cabling);
  EXPECT_EQ(network.tiers()[0][0].oversubscription(), 2);
  EXPECT_EQ(network.tiers()[1][0].oversubscription(), 3);
  fabric.cabling.ports[0].rate = {};
  EXPECT_FALSE(Network(fabric.cabling).tiers()[0][0].oversubscription());
}

TEST(Network, HostsThatSwapOneOfTwoCablesStayInTheirDomains) {
  PodFabric fabric(2);
  auto& ports = fabric.cabling.ports;
  std::swap(ports[PodFabric::hosts + 1].leaf, ports[3 * PodFabric::hosts + 2].leaf);
  const Network network(fabric.cabling);
  for (int host = 0; host < count_of(fabric.cabling.hosts); ++host)
    EXPECT_EQ(network.domain_of(host), host / PodFabric::hosts);
}

TEST(Network, HostsWithMorePortsNeitherDisplaceTheRestNorJoinTheirLeaves) {
  PodFabric fabric(1);
  for (int extra = 0; extra < 16; ++extra) {
    fabric.add_host("blob" + std::to_string(extra), fabric.leaves[extra % 8]);
    for (const int device : {1, 2, 3})
      fabric.plug(count_of(fabric.cabling.hosts) - 1, fabric.leaves[(extra + device) % 9], device);
  }
  const Network network(fabric.cabling);
  EXPECT_EQ(network.usual_ports(), 1);
  EXPECT_EQ(network.narrowest().size(), 9);
  EXPECT_EQ(network.cabling().hosts[0].role, HostRole::compute);
}

TEST(Network, NamesTellRolesWhereTheSourceDoesNot) {
  const auto roles = [](const Names& names, bool known) {
    Cabling cabling{.roles_known = known};
    for (const std::string& name : names) cabling.hosts.push_back({name});
    const Network network(cabling);
    std::string initials;
    for (const NetworkHost& host : network.cabling().hosts) initials += name_of(host.role)[0];
    return initials;
  };
  EXPECT_EQ(roles({"oss1", "oss2", "oss3", "gpu-login", "gpu1"}, false), "ssssc");
  EXPECT_EQ(roles({"r-ufm1", "r-ufm2", "boss1"}, false), "ccc");
  EXPECT_EQ(roles({"master-pool-1", "n1", "n2"}, true), "ccc");
}

TEST(Network, AComputeHostOnASpineLeavesTheTiersAlone) {
  PodFabric fabric(1);
  fabric.add_host("gpu99", fabric.spines[3]);
  const Network network(fabric.cabling);
  ASSERT_EQ(network.tiers().size(), 2);
  EXPECT_EQ(network.tiers()[0].size(), 10);
  EXPECT_EQ(network.tiers()[1].size(), 3);
  EXPECT_EQ(network.domain_of(*network.find_host("GPU99.example.org"), 1), 1);
}

TEST(Hostlist, ExpandsAsSlurmDoes) {
  EXPECT_EQ(expand_hostlist("n[08-10,3],login x[1-2]y[9-10]z"),
            (Names{"n08", "n09", "n10", "n3", "login", "x1y9z", "x1y10z", "x2y9z", "x2y10z"}));
  for (const char* wrong : {"n[1-", "n]", "n[3-1]", "n[a]", "n[]", "n[[1]]", "n[1-2-3]",
                            "n[0-262144]", "n[0-999][0-999]", "n[0-999999999999999999]"})
    EXPECT_THROW(expand_hostlist(wrong), InputError) << wrong;
}

TEST(Hostlist, CompressesInOrder) {
  EXPECT_EQ(compress_hostlist({"n08", "n09", "n10", "n3", "login", "m9", "m10", "m010", "k1"}),
            "n[08-10,3],login,m[9-10,010],k1");
  EXPECT_TRUE(natural_less("n9", "n10") && natural_less("a2b", "a02c") &&
              !natural_less("n1", "n1"));
}

}  // namespace
}  // namespace gputopo::test
