#include "gputopo/pair_rounds.hpp"

#include <array>
#include <set>

#include "base/allowance.hpp"
#include "base/collections.hpp"
#include "base/hostlist.hpp"
#include "base/message.hpp"
#include "plan/pairs/pair_site.hpp"

namespace gputopo {
namespace {

using Hosts = std::vector<int>;

// A round robin has one round for each sum of two positions, modulo this odd number. An even number
// of hosts has one more, who takes the partner that a position lacks.
int sums_among(const Hosts& hosts) { return hosts.size() < 2 ? 0 : (count_of(hosts) - 1) | 1; }

// No two gaps between these sums are equal, so no two hosts have several partners in common.
int sum_of_round(int round, int sums) {
  constexpr std::array<int, most_rounds> ruler{0, 1, 3, 7};
  return sums > ruler.back() ? ruler.at(round) * std::max(1, sums / 15) : round;
}

// An order that differs from one call to the next, and is the same on every machine.
std::uint32_t scrambled(std::uint32_t a, std::uint32_t b) {
  std::uint32_t mixed = a * 0x9e3779b1U + b * 0x85ebca77U;
  mixed = (mixed ^ mixed >> 15) * 0x2c1b3c6dU;
  return mixed ^ mixed >> 13;
}

/// The hosts of one domain that still lack a partner, the most in need last.
struct Crowd {
  Hosts senders;
  Hosts receivers;
};

// An uplink is full only when all hosts below it send, or all receive. So each group goes whole to
// one side, and the larger side then gives up single hosts, from each of its groups in turn.
std::vector<Crowd> in_two_sides(std::vector<Hosts> groups, bool reversed) {
  std::ranges::stable_sort(groups, std::greater{}, [](const Hosts& each) { return each.size(); });
  std::vector<Crowd> crowds(groups.size());
  int lead = 0;  // of the senders
  for (int at = 0; at < count_of(groups); ++at) {
    lead += lead <= 0 ? count_of(crowds[at].senders = groups[at])
                      : -count_of(crowds[at].receivers = groups[at]);
  }
  const bool too_many_send = lead > 0;
  for (int at = 0, surplus = std::abs(lead) / 2; surplus > 0; at = (at + 1) % count_of(crowds)) {
    Hosts& from = too_many_send ? crowds[at].senders : crowds[at].receivers;
    if (from.empty()) continue;
    (too_many_send ? crowds[at].receivers : crowds[at].senders).push_back(from.back());
    from.pop_back();
    --surplus;
  }
  for (Crowd& crowd : crowds) {
    if (reversed) std::swap(crowd.senders, crowd.receivers);
  }
  return crowds;
}

class RoundMaker {
 public:
  explicit RoundMaker(const PairSite& site)
      : site_(site), partners_(site.size()), lead_(site.size()) {}

  void add_round_robin(const Hosts& hosts, int round, int sum) {
    const int sums = sums_among(hosts);
    for (int at = 0; at < sums; ++at) {
      const int facing = (sum + sums - at) % sums;
      const int other = facing == at ? sums : facing;
      if (other < at || other >= count_of(hosts)) continue;
      // Each host should send as often as it receives, since a fault may lie in one direction.
      const bool sends = lead_[hosts[at]] <= lead_[hosts[other]];
      add(round, hosts[sends ? at : other], hosts[sends ? other : at]);
    }
  }

  // With no network, neighbours in name stand in for the hosts of a leaf. A host that is fast with
  // them is then not blamed for its leaf's uplinks.
  void add_near_then_far(const Hosts& hosts) {
    for (int round = 0; round < most_rounds; ++round) {
      Hosts ring = hosts;
      if (round == 1) std::rotate(ring.begin(), ring.begin() + 1, ring.end());
      if (ring.size() % 2 == 1) ring.erase(round < 2 ? ring.end() - 1 : ring.begin() + round);
      const int half = count_of(ring) / 2;
      for (int at = 0; at < half; ++at) {
        if (round < 2) add(round, ring[2 * at], ring[2 * at + 1]);
        if (round == 2) add(round, ring[at], ring[half + at]);
        if (round == 3) add(round, ring[half + (at + half / 2) % half], ring[at]);
      }
    }
  }

  void add_island(const Hosts& hosts) {
    constexpr std::size_t fewest_on_two_leaves = 16;
    if (!site_.has_network() && hosts.size() >= fewest_on_two_leaves)
      return add_near_then_far(hosts);
    const std::vector<Hosts> domains = by_domain(hosts, 0);
    const int inside = domains.size() == 1 ? most_rounds : most_rounds / 2;
    int round = 0;
    for (const Hosts& domain : domains) {
      const int sums = sums_among(domain), own = std::min(inside, sums);
      for (int at = 0; at < own; ++at) add_round_robin(domain, at, sum_of_round(at, sums));
      round = std::max(round, own);
    }
    for (; domains.size() > 1 && round < most_rounds; ++round) add_crossing(hosts, round);
  }

  PairPlan plan() const {
    PairPlan plan{.warnings = site_.warnings()};
    for (const auto& pairs : rounds_) {
      if (!pairs.empty()) plan.rounds.emplace_back();
      for (const auto& [from, to] : pairs) plan.rounds.back().push_back(site_.pair_of(from, to));
    }
    std::vector<std::string> alone;
    for (int host = 0; host < site_.size(); ++host) {
      if (partners_[host].empty()) alone.push_back(site_.name(host));
    }
    if (plan.rounds.empty()) throw Unavailable("no switch joins any two of the hosts");
    if (!alone.empty())
      plan.warnings.push_back(say("no switch joins {} to a partner", some_names(alone)));
    return plan;
  }

 private:
  void add(int round, int from, int to) {
    rounds_.resize(std::max(count_of(rounds_), round + 1));
    rounds_[round].emplace_back(from, to);
    partners_[from].push_back(to);
    partners_[to].push_back(from);
    ++lead_[from];
    --lead_[to];
  }

  // Below the narrowest tier, each host is a group of its own.
  std::vector<Hosts> by_domain(const Hosts& hosts, int tier) const {
    std::map<int, Hosts> domains;
    for (const int host : hosts)
      domains[tier < 0 ? host : site_.domain(host, tier)].push_back(host);
    std::vector<Hosts> groups;
    groups.reserve(domains.size());
    for (auto& [domain, own] : domains) groups.push_back(std::move(own));
    return groups;
  }

  // The last round crosses the widest tier. The others stay under one parent, so that narrow
  // uplinks higher up do not hide those of the leaves. Who is left over goes less far, or further.
  void add_crossing(Hosts hosts, int round) {
    // Hosts with few partners go first, and the rest are left over evenly from all leaves.
    std::ranges::stable_sort(hosts, std::greater{}, [&](int host) {
      return std::pair(partners_[host].size(), scrambled(host, round));
    });
    if (hosts.size() % 2 == 1) hosts.erase(hosts.begin());
    const bool is_last = round == most_rounds - 1;
    if (!is_last) {
      Hosts left;
      for (const Hosts& under : by_domain(hosts, 1)) append(left, pair_across(under, 0, round));
      hosts = std::move(left);
    }
    for (int tier = is_last ? site_.tiers() - 1 : 0; tier >= 0; --tier)
      hosts = pair_across(hosts, tier, round);
    while (hosts.size() > 1 && cut_in(hosts.back(), hosts[hosts.size() - 2], round))
      hosts.resize(hosts.size() - 2);
    pair_across(hosts, -1, round);
  }

  // Two hosts that cannot be a pair may each take one host of another pair.
  bool cut_in(int sender, int receiver, int round) {
    const auto fits = [&](int a, int b) {
      return site_.domain(a, 0) != site_.domain(b, 0) && site_.joins(a, b) && !has(partners_[a], b);
    };
    if (round >= count_of(rounds_)) return false;
    const auto parted = std::ranges::find_if(rounds_[round], [&](const auto& pair) {
      return fits(pair.first, receiver) && fits(sender, pair.second);
    });
    if (parted == rounds_[round].end()) return false;
    const auto [from, to] = *parted;
    rounds_[round].erase(parted);
    std::erase(partners_[from], to);
    std::erase(partners_[to], from);
    add(round, from, receiver);
    add(round, sender, to);
    return true;
  }

  // Always the fullest two groups, which leaves the fewest hosts over. It gives those.
  Hosts pair_across(const Hosts& hosts, int tier, int round) {
    std::vector<Crowd> crowds = in_two_sides(by_domain(hosts, tier), round % 2 == 1);
    using Turn = std::tuple<int, std::uint32_t, int>;
    std::set<Turn> sending, receiving;
    const auto turn_of = [&](int at) {
      const int left = count_of(crowds[at].senders) + count_of(crowds[at].receivers);
      return Turn{-left, scrambled(at, left * most_rounds + round), at};
    };
    const auto enter = [&](int at) {
      if (!crowds[at].senders.empty()) sending.insert(turn_of(at));
      if (!crowds[at].receivers.empty()) receiving.insert(turn_of(at));
    };
    const auto take_out = [&](int at, Hosts& side, int host) {
      sending.erase(turn_of(at));
      receiving.erase(turn_of(at));
      side.erase(std::find(side.rbegin(), side.rend(), host).base() - 1);
      enter(at);
    };
    for (int at = 0; at < count_of(crowds); ++at) enter(at);
    Hosts left;
    while (!sending.empty()) {
      const int own = std::get<2>(*sending.begin()), from = crowds[own].senders.back();
      take_out(own, crowds[own].senders, from);
      left.push_back(from);
      for (const Turn& turn : receiving) {
        const int other = std::get<2>(turn);
        const auto to = other == own ? std::nullopt : stranger_to(from, crowds[other].receivers);
        if (!to) continue;
        take_out(other, crowds[other].receivers, *to);
        add(round, from, *to);
        left.pop_back();
        break;
      }
    }
    for (const Crowd& crowd : crowds) append(left, crowd.receivers);
    return left;
  }

  std::optional<int> stranger_to(int host, const Hosts& others) const {
    const auto found = std::find_if(others.rbegin(), others.rend(),
                                    [&](int other) { return !has(partners_[host], other); });
    return found == others.rend() ? std::nullopt : std::optional(*found);
  }

  const PairSite& site_;
  std::vector<Hosts> partners_;
  std::vector<int> lead_;  // by host: how much more often it sends than it receives
  std::vector<std::vector<std::pair<int, int>>> rounds_;
};

PairSite site_of(const std::vector<std::string>& hosts, const std::optional<Network>& network) {
  std::vector<std::string> names = distinct_names(hosts);
  if (names.size() < 2)
    throw Unavailable(say("a pair takes two hosts, and {} to choose from",
                          names.empty() ? "there is none" : "there is only " + names[0]));
  return {std::move(names), network};
}

}  // namespace

PairPlan plan_pairs(const std::vector<std::string>& hosts, const std::optional<Network>& network) {
  const PairSite site = site_of(hosts, network);
  RoundMaker maker(site);
  for (const Hosts& island : site.islands()) maker.add_island(island);
  return maker.plan();
}

PairPlan plan_all_pairs(const std::vector<std::string>& hosts,
                        const std::optional<Network>& network) {
  check_limit(std::ssize(hosts), limits::paired_hosts, "hosts of which every pair is listed");
  const PairSite site = site_of(hosts, network);
  RoundMaker maker(site);
  for (const Hosts& island : site.islands()) {
    for (int sum = 0; sum < sums_among(island); ++sum) maker.add_round_robin(island, sum, sum);
  }
  return maker.plan();
}

}  // namespace gputopo
