#include "gputopo/host_choice.hpp"

#include <unordered_set>

#include "base/collections.hpp"
#include "base/hostlist.hpp"
#include "base/message.hpp"
#include "base/text.hpp"
#include "model/network/host_names.hpp"
#include "plan/hosts/fewest_domains.hpp"

namespace gputopo {
namespace {

struct Candidate {
  std::string_view name;  ///< As the request spells it.
  std::optional<int> host;
};

class HostChooser {
 public:
  HostChooser(const Network& network, const HostRequest& request)
      : network_(network), request_(request), free_(network.narrowest().size()) {
    list_candidates();
    for (const Candidate& each : candidates_) {
      const auto leaf = each.host ? network.domain_of(*each.host) : std::nullopt;
      (leaf ? free_[*leaf] : unplaced_).push_back(each);
    }
  }

  HostChoice choose() {
    const int count = request_.count.value_or(count_of(candidates_));
    Room root = rooms();
    refuse_if_short(count, root.size);
    const int segments = std::min(count / request_.segment, root.size);
    std::vector<Candidate> chosen;
    if (segments > 0) {
      const Leaves leaves = fewest_domains(std::move(root), segments, request_.step_limit);
      choice_.optimal = leaves.optimal;
      chosen = hosts_of(sorted_unique(leaves.chosen), segments);
    }
    warn_of_islands(chosen);
    add_unplaced(chosen, count);
    for (const Candidate& each : chosen) choice_.hosts.emplace_back(each.name);
    choice_.tiers = use_of(chosen);
    choice_.by_name = use_of(std::span(candidates_).first(count));
    return std::move(choice_);
  }

 private:
  // In order of name, and each once.
  void list_candidates() {
    const auto& hosts = network_.cabling().hosts;
    std::vector<bool> barred(hosts.size());
    std::unordered_set<std::string_view> strangers;
    const auto is_first = [&](const Candidate& each) {
      if (!each.host) return strangers.insert(each.name).second;
      return !barred[*each.host] && (barred[*each.host] = true);
    };
    std::vector<std::string> idle;
    for (const std::string& name : request_.exclude) {
      const Candidate excluded{name, network_.find_host(name)};
      if (is_first(excluded) && !excluded.host && !request_.among) idle.push_back(name);
    }
    if (!idle.empty())
      choice_.warnings.push_back(
          say("{} names hosts that the network lacks: {}", Option::exclude, some_names(idle)));
    const auto offer = [&](const Candidate& each) {
      if (is_first(each)) candidates_.push_back(each);
    };
    if (request_.among) {
      for (const std::string& name : *request_.among) offer({name, network_.find_host(name)});
    }
    for (int host = 0; !request_.among && host < count_of(hosts); ++host) {
      if (hosts[host].role == HostRole::compute) offer({hosts[host].name, host});
      set_aside_ += hosts[host].role == HostRole::compute ? 0 : 1;
    }
    if (!std::ranges::is_sorted(candidates_, natural_less, &Candidate::name))
      std::ranges::sort(candidates_, natural_less, &Candidate::name);
  }

  Room rooms() const {
    std::vector<Room> rooms;
    for (int leaf = 0; leaf < count_of(free_); ++leaf)
      rooms.push_back({count_of(free_[leaf]) / request_.segment, count_of(free_[leaf]), leaf});
    const int tiers = std::max(1, count_of(network_.tiers()));
    for (int tier = 0; tier < tiers; ++tier) {
      const bool is_top = tier + 1 == tiers;
      std::vector<Room> parents(is_top ? 1 : network_.tiers()[tier + 1].size());
      for (int domain = 0; domain < count_of(rooms); ++domain) {
        Room& parent = parents[is_top ? 0 : *network_.tiers()[tier][domain].parent];
        parent.size += rooms[domain].size;
        parent.hosts += rooms[domain].hosts;
        if (rooms[domain].size > 0) parent.children.push_back(std::move(rooms[domain]));
      }
      rooms = std::move(parents);
    }
    return std::move(rooms.front());
  }

  void refuse_if_short(int count, int segments) const {
    const int segment = request_.segment, found = count_of(candidates_);
    if (found < std::max(count, 1)) {
      const Message aside = set_aside_ == 0 ? ""
                                            : say("; {} more are for management or storage, or "
                                                  "cordoned, and are taken only if {} names them",
                                                  set_aside_, Option::among);
      const bool unnamed = !request_.among && network_.cabling().unnamed_ports() > 0;
      throw Unavailable(
          say("{} to choose from{}{}{}",
              found == 0 ? "there is no host"
                         : "there " + std::string(found == 1 ? "is only " : "are only ") +
                               counted(found, "host"),
              request_.count ? say(", and {} are wanted", count) : "", aside,
              unnamed ? say("; some ports name no host, which {} mends", Option::names) : ""));
    }
    if (segment == 1 || segments * segment >= count) return;
    throw Unavailable(
        say("only {} of the {} hosts form segments of {} inside one domain, and {} are wanted; ask "
            "for fewer with {}, or give a smaller {}",
            segments * segment, found, segment, count, Option::count, Option::segment));
  }

  // What is too much is left in the fullest domain, as one piece for the next job.
  std::vector<Candidate> hosts_of(const std::vector<int>& leaves, int segments) const {
    const auto size_of = [&](int leaf) { return count_of(free_[leaf]) / request_.segment; };
    int surplus = -segments;
    for (const int leaf : leaves) surplus += size_of(leaf);
    const int fullest = *std::ranges::max_element(leaves.rbegin(), leaves.rend(), {}, size_of);
    std::vector<Candidate> chosen;
    for (const int leaf : leaves) {
      const int taken = size_of(leaf) - (leaf == fullest ? surplus : 0);
      append(chosen,
             std::span(free_[leaf]).first(static_cast<std::size_t>(taken) * request_.segment));
    }
    return chosen;
  }

  void warn_of_islands(const std::vector<Candidate>& chosen) {
    const auto apart = std::ranges::find_if(chosen, [&](const Candidate& each) {
      return !network_.joins(*chosen.front().host, *each.host);
    });
    if (apart == chosen.end()) return;
    choice_.warnings.push_back(
        say("no switch of the network joins {} to {}, so one job may not be able to span them",
            chosen.front().name, apart->name));
  }

  void add_unplaced(std::vector<Candidate>& chosen, int count) {
    std::vector<std::string> names;
    for (const Candidate& each : std::span(unplaced_).first(count - count_of(chosen))) {
      chosen.push_back(each);
      names.emplace_back(each.name);
    }
    if (!names.empty()) {
      choice_.warnings.push_back(say("the place of {} in the network is unknown, so {} last: {}",
                                     counted(count_of(names), "host"),
                                     names.size() == 1 ? "it goes" : "they go", some_names(names)));
    } else if (request_.among && !unplaced_.empty()) {
      choice_.warnings.push_back(say("the choice passes over {} of unknown place, such as {}",
                                     counted(count_of(unplaced_), "host"),
                                     in_quotes(unplaced_.front().name)));
    }
  }

  std::vector<TierUse> use_of(std::span<const Candidate> hosts) const {
    std::vector<TierUse> uses;
    for (int tier = 0; tier < count_of(network_.tiers()); ++tier) {
      std::vector<int> domains;
      for (const Candidate& each : hosts) {
        if (const auto domain = each.host ? network_.domain_of(*each.host, tier) : std::nullopt)
          domains.push_back(*domain);
      }
      TierUse& use = uses.emplace_back(TierUse{count_of(sorted_unique(domains))});
      for (std::size_t at = 0; at < domains.size(); ++at)
        use.crossings += domains[at] != domains[(at + 1) % domains.size()] ? 1 : 0;
    }
    return uses;
  }

  const Network& network_;
  const HostRequest& request_;
  std::vector<Candidate> candidates_, unplaced_;
  std::vector<std::vector<Candidate>> free_;  // by narrowest domain
  int set_aside_ = 0;
  HostChoice choice_;
};

}  // namespace

HostChoice choose_hosts(const Network& network, const HostRequest& request) {
  if (request.count.value_or(1) < 1) throw InputError(say("{} must be 1 or more", Option::count));
  if (request.segment < 1) throw InputError(say("{} must be 1 or more", Option::segment));
  if (request.count.value_or(0) % request.segment != 0) {
    throw InputError(say("{} hosts are no whole number of segments of {}; change {} or {}",
                         *request.count, request.segment, Option::count, Option::segment));
  }
  for (const std::string& name : request.among.value_or(std::vector<std::string>{})) {
    check_host_name(name);
  }
  return HostChooser(network, request).choose();
}

}  // namespace gputopo
