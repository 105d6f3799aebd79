// Partners for the ends that earlier runs left in doubt.

#include <array>
#include <set>
#include <utility>

#include "base/collections.hpp"
#include "base/hostlist.hpp"
#include "base/message.hpp"
#include "plan/pairs/pair_site.hpp"

namespace gputopo {
namespace {

/// All the doubts about one host, which one partner settles together.
struct DoubtedHost {
  std::set<std::string> devices;  ///< An empty name stands for all.
  std::optional<int> leaving;
  bool receives = true;
};

std::vector<std::string> hosts_of(const Retest& retest) {
  std::vector<std::string> hosts;
  for (const Doubt& doubt : retest.doubts) hosts.push_back(doubt.end.host);
  for (const HostEnd& end : retest.sound) hosts.push_back(end.host);
  for (const auto& [a, b] : retest.again) hosts.insert(hosts.end(), {a.host, b.host});
  return distinct_names(std::move(hosts));
}

class Matchmaker {
 public:
  Matchmaker(const Retest& retest, const std::optional<Network>& network)
      : site_(hosts_of(retest), network), sound_(site_.size()), busy_(site_.size()) {
    for (int host = 0; host < site_.size(); ++host) positions_[site_.name(host)] = host;
    for (const Doubt& doubt : retest.doubts) {
      DoubtedHost& own = doubted_[positions_.at(doubt.end.host)];
      own.devices.insert(doubt.end.device);
      own.leaving = std::max(own.leaving, doubt.leaving);
      own.receives = own.receives && doubt.receives;
    }
    for (const HostEnd& end : retest.sound) sound_[positions_.at(end.host)].insert(end.device);
    for (const Meeting& meeting : retest.met) {
      if (!positions_.contains(meeting.a) || !positions_.contains(meeting.b)) continue;
      bool& badly = met_[std::minmax(positions_.at(meeting.a), positions_.at(meeting.b))];
      badly = badly || !meeting.went_well;
    }
  }

  PairPlan plan(const Retest& retest) {
    std::vector<std::string> unserved;
    for (const auto& [host, doubt] : doubted_) {
      if (!serve(host, doubt)) unserved.push_back(site_.name(host));
    }
    for (const auto& [a, b] : retest.again) {
      if (!repeat(a, b)) unserved.push_back(a.host);
    }
    std::erase_if(rounds_, [](const PairRound& round) { return round.empty(); });
    PairPlan plan{std::move(rounds_), site_.warnings()};
    if (!unserved.empty()) {
      plan.warnings.push_back(
          say("no sound partner is left for {}; add healthy hosts and their runs",
              some_names(unserved)));
    }
    return plan;
  }

 private:
  // The least is the best, and all false cannot be bettered.
  using Drawbacks = std::array<bool, 3>;

  std::optional<Drawbacks> drawbacks_of(int partner, int host, const DoubtedHost& doubt) const {
    if (partner == host || sound_[partner].empty() || !site_.joins(host, partner))
      return std::nullopt;
    const auto met = met_.find(std::minmax(host, partner));
    const int tier = doubt.leaving.value_or(0);
    const bool is_near = site_.domain(host, tier) == site_.domain(partner, tier);
    if ((met != met_.end() && met->second) || (doubt.leaving && is_near)) return std::nullopt;
    if (doubt.leaving && doubted_.contains(partner) && doubted_.at(partner).leaving)
      return std::nullopt;
    return Drawbacks{doubted_.contains(partner), !doubt.leaving && !is_near, met != met_.end()};
  }

  // Neighbours in name are often so in place. Uplinks are loaded against hosts from all over.
  std::optional<int> partner_for(int host, const DoubtedHost& doubt, int round) const {
    const std::int64_t start = doubt.leaving ? std::int64_t{host} * 37 : host;
    std::optional<std::pair<Drawbacks, int>> best;
    for (int step = 0; step < site_.size() && !(best && best->first == Drawbacks{}); ++step) {
      const auto partner = static_cast<int>((start + step) % site_.size());
      const auto drawbacks =
          busy_[partner][round] ? std::nullopt : drawbacks_of(partner, host, doubt);
      if (drawbacks && (!best || *drawbacks < best->first)) best = {*drawbacks, partner};
    }
    return best ? std::optional(best->second) : std::nullopt;
  }

  // Off the rails that the network knows, a device meets its namesake, or else one that is sound.
  HostPair pair_for(int host, const DoubtedHost& doubt, int partner) const {
    HostPair pair = site_.pair_of(host, partner);
    if (doubt.devices.contains("")) return pair;
    const auto rails = std::exchange(pair.devices, {});
    const std::set<std::string>& sound = sound_[partner];
    std::vector<std::string> spare;
    std::ranges::set_difference(sound, doubt.devices, std::back_inserter(spare));
    for (const std::string& device : doubt.devices) {
      const auto rail =
          std::ranges::find(rails, device, [](const auto& each) { return each.first; });
      std::string& theirs = pair.devices.emplace_back(device, device).second;
      if (rail != rails.end()) {
        theirs = rail->second;
      } else if (!sound.contains(device) && !sound.contains("") && !spare.empty()) {
        theirs = spare.back();
        spare.pop_back();
      }
    }
    return pair;
  }

  bool serve(int host, const DoubtedHost& doubt) {
    for (int round = 0; round < most_rounds; ++round) {
      const auto partner = busy_[host][round] ? std::nullopt : partner_for(host, doubt, round);
      if (!partner) continue;
      HostPair pair = pair_for(host, doubt, *partner);
      if (doubt.receives) {
        std::swap(pair.from, pair.to);
        for (auto& [from, to] : pair.devices) std::swap(from, to);
      }
      book(round, std::move(pair));
      return true;
    }
    return false;
  }

  bool repeat(const HostEnd& a, const HostEnd& b) {
    for (int round = 0; round < most_rounds; ++round) {
      if (busy_[positions_.at(a.host)][round] || busy_[positions_.at(b.host)][round]) continue;
      HostPair pair{a.host, b.host};
      if (!a.device.empty() && !b.device.empty()) pair.devices = {{a.device, b.device}};
      book(round, std::move(pair));
      return true;
    }
    return false;
  }

  void book(int round, HostPair pair) {
    busy_[positions_.at(pair.from)][round] = busy_[positions_.at(pair.to)][round] = true;
    rounds_[round].push_back(std::move(pair));
  }

  PairSite site_;
  std::map<std::string_view, int> positions_;
  std::map<int, DoubtedHost> doubted_;
  std::vector<std::set<std::string>> sound_;
  std::map<std::pair<int, int>, bool> met_;  // whether a run of the two went badly
  std::vector<std::array<bool, most_rounds>> busy_;
  std::vector<PairRound> rounds_ = std::vector<PairRound>(most_rounds);
};

}  // namespace

PairPlan plan_retest(const Retest& retest, const std::optional<Network>& network) {
  return Matchmaker(retest, network).plan(retest);
}

}  // namespace gputopo
