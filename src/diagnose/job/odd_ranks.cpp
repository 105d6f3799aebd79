// Ranks that differ from the rest of their job.

#include <fmt/format.h>

#include <map>
#include <set>

#include "base/collections.hpp"
#include "base/hostlist.hpp"
#include "base/text.hpp"
#include "diagnose/job/job_view.hpp"

namespace gputopo::diagnose {
namespace {

// What is compared: one process, or all of a host.
struct Member {
  const JobHost* host;
  Processes processes;
};

// A log of several runs repeats its ranks, and its runs may differ on purpose.
bool ranks_are_distinct(const JobView& job) {
  std::map<int, std::pair<const JobHost*, int>> owners;
  for (const JobHost& host : job.hosts) {
    for (const LoggedProcess* process : host.processes) {
      const std::pair owner{&host, process->pid};
      for (const int rank : process->ranks) {
        if (owners.try_emplace(rank, owner).first->second != owner) return false;
      }
    }
  }
  return !owners.empty();
}

std::vector<Member> members_of(const JobView& job) {
  const bool by_process = ranks_are_distinct(job);
  std::vector<Member> members;
  for (const JobHost& host : job.hosts) {
    std::map<int, Processes> by_pid;
    for (const LoggedProcess* each : host.processes)
      by_pid[by_process ? each->pid : 0].push_back(each);
    for (auto& [pid, processes] : by_pid) members.push_back({&host, std::move(processes)});
  }
  return members;
}

using Members = std::vector<const Member*>;

struct Camp {
  std::string value;
  Members members;
};

// The members by their value, the most numerous first. Those with no value are left out.
std::vector<Camp> camps_by(const std::vector<Member>& members,
                           const std::function<std::string(const Member&)>& value_of) {
  std::map<std::string, Members> by_value;
  for (const Member& member : members) {
    if (std::string value = value_of(member); !value.empty()) by_value[value].push_back(&member);
  }
  std::vector<Camp> camps;
  for (auto& [value, own] : by_value) camps.push_back({value, std::move(own)});
  std::ranges::stable_sort(camps, std::greater{},
                           [](const Camp& each) { return each.members.size(); });
  return camps;
}

Blame blame_members(const Members& members) {
  Blame blamed;
  std::set<const JobHost*> hosts;
  for (const Member* member : members) {
    hosts.insert(member->host);
    for (const LoggedProcess* process : member->processes) append(blamed.ranks, process->ranks);
  }
  blamed.hosts = names_of({hosts.begin(), hosts.end()});
  blamed.ranks = sorted_unique(std::move(blamed.ranks));
  blamed.name = some_names(blamed.hosts);
  return blamed;
}

// `n3 (ranks 16-23)`
std::string where(const Members& members) {
  constexpr std::size_t longest_list = 30;
  const Blame blamed = blame_members(members);
  const std::string ranks = range_list(blamed.ranks);
  if (ranks.empty() || ranks.size() > longest_list) return blamed.name;
  return fmt::format("{} (rank{} {})", blamed.name, blamed.ranks.size() > 1 ? "s" : "", ranks);
}

std::string camps_in_words(std::string_view subject, const std::vector<Camp>& camps) {
  constexpr std::size_t most_named = 3;
  std::vector<std::string> odd;
  for (std::size_t at = 1; at < std::min(camps.size(), most_named + 1); ++at) {
    odd.push_back(printable(camps[at].value) + " on " + where(camps[at].members));
  }
  if (camps.size() > most_named + 1) odd.emplace_back("others elsewhere");
  return fmt::format("{} is {}, but {} on {}", subject, join(odd, " and "),
                     printable(camps.front().value), where(camps.front().members));
}

// Blames those outside the majority, if there is one.
void report_camps(Rule rule, std::string key, std::string_view subject,
                  const std::vector<Camp>& camps, std::string next_step) {
  if (camps.size() < 2) return;
  Members odd;
  for (const Camp& camp : std::span(camps).subspan(1)) append(odd, camp.members);
  Blame blamed = odd.size() < camps.front().members.size() ? blame_members(odd) : Blame();
  blamed.key = std::move(key);
  rule.add(Status::warn, std::move(blamed), camps_in_words(subject, camps), std::move(next_step));
}

// Where lines ran into each other, a value that only one member has may be two halves.
std::vector<Camp> credible(const JobView& job, Rule rule, std::string_view subject,
                           std::vector<Camp> camps) {
  const auto is_alone = [](const Camp& camp) { return camp.members.size() == 1; };
  if (!job.garbled || camps.size() < 2 || !is_alone(camps.back())) return camps;
  rule.add(Status::unchecked, {.key = "garbled"},
           fmt::format("{} seems to differ on {}, but the log's lines overwrite each other",
                       subject, where(camps.back().members)),
           "set NCCL_DEBUG_FILE=nccl.%h.%p.log for a file a rank");
  std::erase_if(camps, is_alone);
  return camps;
}

std::string distinct(std::vector<std::string> values) {
  std::erase(values, "");
  return join(sorted_unique(std::move(values)), " and ");
}

std::string version_of(const Member& member) {
  std::vector<std::string> versions;
  for (const LoggedProcess* process : member.processes) versions.push_back(process->version);
  return distinct(std::move(versions));
}

std::string network_of(const Member& member) {
  std::vector<std::string> used, chosen;
  for (const LoggedProcess* process : member.processes) {
    chosen.push_back(process->network);
    for (const LoggedPath& path : process->paths) {
      if (path.carrier == Carrier::network) add_once(used, path.network);
    }
  }
  return distinct(used.empty() ? chosen : used);
}

// A launcher may give each rank a NIC of its own, so it is the hosts that should have as many.
void compare_nic_counts(const JobView& job, Rule rule) {
  const JobHosts known = job.hosts_that([](const JobHost& host) { return !host.nics.empty(); });
  const auto count_in = [](const JobHost* host) {
    std::size_t most = 0;
    for (const LoggedProcess* each : host->processes) {
      if (each->nics) most = std::max(most, each->nics->size());
    }
    return most;
  };
  std::map<std::size_t, JobHosts, std::greater<>> by_count;
  for (const JobHost* host : known) by_count[count_in(host)].push_back(host);
  if (by_count.size() < 2) return;
  const auto& [usual, like] =
      *std::ranges::max_element(by_count, {}, [](const auto& each) { return each.second.size(); });
  const JobHosts fewer =
      those_that(known, [&, most = usual](auto* host) { return count_in(host) < most; });
  const JobHost* odd = (fewer.empty() ? by_count.begin()->second : fewer).front();
  std::string message = fmt::format("NCCL found {} on {}, but {} on {}",
                                    counted(static_cast<int>(count_in(odd)), "RDMA port"),
                                    odd->name, usual, some_hosts(like));
  const auto lost = those_that(like.front()->nics, [&](auto& nic) { return !has(odd->nics, nic); });
  if (!fewer.empty() && lost.size() == usual - count_in(odd)) {
    message += fmt::format("; {} lacks {}", odd->name, printable(some_names(lost)));
  }
  if (fewer.size() > 1)
    message += "; also short of ports: " + some_hosts({fewer.begin() + 1, fewer.end()});
  const bool proven = !fewer.empty() && job.node && working_rdma_ports(*job.node).size() >= usual;
  rule.add(proven ? Status::fail : Status::warn,
           {.key = "nics", .name = some_hosts(fewer), .hosts = names_of(fewer)}, message,
           "run 'gputopo check' on these hosts, and compare their NCCL_IB_HCA");
}

// These name a rank's own devices, files or address.
bool differs_by_design(std::string_view name) {
  return name.ends_with("_FILE") || name.ends_with("_IFNAME") || name.ends_with("_HCA") ||
         name == "NCCL_HOSTID" || name == "NCCL_COMM_ID" || name == "NCCL_RAS_ADDR";
}

// NCCL prints a setting when it first needs it, and every rank needs these.
bool is_printed_by_all(std::string_view name) {
  constexpr std::array names{"NCCL_ALGO",          "NCCL_PROTO",         "NCCL_BUFFSIZE",
                             "NCCL_MIN_NCHANNELS", "NCCL_MAX_NCHANNELS", "NCCL_CROSS_NIC",
                             "NCCL_CUMEM_ENABLE"};
  return has(names, name);
}

void compare_settings(const JobView& job, const std::vector<Member>& members, Rule rule) {
  constexpr std::size_t most_names = 256;
  std::set<std::string_view> names;
  for (const JobHost& host : job.hosts) {
    for (const LoggedSetting& each : host.settings) {
      if (!differs_by_design(each.name) && names.size() < most_names) names.insert(each.name);
    }
  }
  for (const std::string_view name : names) {
    const bool shows_absence = is_printed_by_all(name) && !job.garbled;
    const auto value_of = [&](const Member& member) {
      std::vector<std::string> values;
      bool whole = false;
      for (const LoggedProcess* process : member.processes) {
        whole = whole || (process->world > 1 && !process->paths.empty());
        for (const LoggedSetting& each : process->settings) {
          if (each.name == name) values.push_back(each.value);
        }
      }
      return values.empty() && whole && shows_absence ? "unset" : distinct(std::move(values));
    };
    const std::string subject = printable(name);
    report_camps(rule, subject, subject, credible(job, rule, subject, camps_by(members, value_of)),
                 "give all ranks the same environment and nccl.conf");
  }
}

}  // namespace

void check_odd_ranks(const JobView& job, Rule rule) {
  const std::vector<Member> members = members_of(job);
  report_camps(rule, "version", "NCCL's version", camps_by(members, version_of),
               "give all ranks the same NCCL");
  const std::vector<Camp> networks =
      credible(job, rule, "the network", camps_by(members, network_of));
  report_camps(rule, "transport", "the network", networks,
               "give all hosts the same NIC drivers and network plugin");
  compare_nic_counts(job, rule);
  compare_settings(job, members, rule);
  if (!networks.empty() && networks.front().members.size() > 1) {
    rule.else_pass(
        "the ranks in the log agree, as far as it shows their versions, networks, NICs and "
        "settings");
  }
}

}  // namespace gputopo::diagnose
