#include "formats/nccl_log/messages.hpp"

#include <algorithm>
#include <array>
#include <tuple>

#include "base/collections.hpp"
#include "base/text.hpp"
#include "formats/nccl_log/line.hpp"
#include "formats/results/printed.hpp"
#include "gputopo/limits.hpp"

namespace gputopo {
namespace {

// Real logs stay far below these, which keep the memory of any other bounded.
constexpr std::size_t most_facts_of_a_kind = 256;
constexpr std::size_t longest_fact = 256;

template <typename Fact>
void keep_fact(std::vector<Fact>& facts, const Fact& fact) {
  if (facts.size() < most_facts_of_a_kind) add_once(facts, fact);
}

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// `IB/1(2)/GDRDMA/Shared`. A plugin's name may hold blanks, and RCCL adds ` comm 0x1 nRanks 08`.
bool read_network_path(std::string_view via, bool cut, LoggedPath& path) {
  const std::size_t slash = via.find('/');
  if (slash == 0 || slash == std::string_view::npos) return false;
  const std::size_t end = skip_any(via, decimal_digits, slash + 1);
  if (end == slash + 1) return false;
  path.network = via.substr(0, slash);
  std::string_view rest = via.substr(end);
  if (rest.starts_with('(')) rest.remove_prefix(skip_any(rest, "()0123456789"));
  if (rest.starts_with("/GDRDMA")) {
    path.gdr = true;
  } else if (rest.starts_with("/Shared") || rest.starts_with(" comm ") || (rest.empty() && !cut)) {
    path.gdr = false;
  }
  return true;
}

void keep_path(std::vector<LoggedPath>& paths, LoggedPath path) {
  const auto facts = [](const LoggedPath& each) {
    return std::tie(each.carrier, each.sends, each.gdr, each.network, each.gpu, each.peer_gpu);
  };
  if (const auto known = std::ranges::find(paths, facts(path), facts); known != paths.end()) {
    known->repeated = true;
  } else if (paths.size() < most_facts_of_a_kind) {
    paths.push_back(std::move(path));
  }
}

// `Channel 00/0 : 0[0] -> 5[1] [send] via NET/IB/1/GDRDMA`
void read_channel(std::string_view message, bool cut, LoggedProcess& process) {
  constexpr std::string_view mark = " via ";
  const std::size_t at = message.substr(0, longest_fact).find(mark);
  if (at == std::string_view::npos) return;
  const std::string_view ends = message.substr(0, at);
  std::string_view via = message.substr(at + mark.size(), longest_fact);
  const std::size_t arrow = ends.find(" -> ");
  const auto label = [](std::string_view end) { return field_after(end, "[", "]"); };
  const bool receives = ends.ends_with("[receive]");
  std::string_view from, to;
  if (arrow != std::string_view::npos) {
    from = label(ends.substr(0, arrow));
    to = label(field_after(ends, " -> "));
  }
  LoggedPath path{.gpu = std::string(receives ? to : from)};
  if (via.starts_with("SHM/") || via.starts_with("direct shared memory")) {
    path.carrier = Carrier::shared_memory;
    path.peer_gpu = to;
  } else if (!via.starts_with("P2P/")) {
    path.carrier = take_prefix(via, "COLL") ? Carrier::collnet : Carrier::network;
    path.sends = ends.ends_with("[send]");
    if (!take_prefix(via, "NET/") || !read_network_path(via, cut, path)) return;
  }
  keep_path(process.paths, std::move(path));
}

void read_gpu(std::string_view message, LoggedProcess& process) {
  const auto index = parse_int(field_after(message, " nvmlDev "));
  const auto bus_id = parse_unsigned(field_after(message, " busId "), 16);
  if (index && bus_id) keep_fact(process.gpus, {*index, address_of_nccl_id(*bus_id)});
}

// `comm 0x1 rank 2 nranks 8 cudaDev 2 nvmlDev 2 busId a6000 commId 0x4a - Init START`, or
// `comm 0x1 rank 2 nRanks 8 nNodes 2 localRanks 4`.
void read_communicator(std::string_view message, LoggedProcess& process, JobLog& log) {
  const auto nodes = parse_int(field_after(message, " nNodes "));
  if (!(nodes ? contains(message, " localRanks ") : contains(message, " - Init "))) return;
  const auto rank = parse_int(field_after(message, " rank "));
  const auto size = parse_int(field_after(message, nodes ? " nRanks " : " nranks "));
  if (!rank || !size || *rank < 0 || *rank >= *size || *size > limits::ranks) return;
  if (*size > process.world) {
    process.world = *size;
    process.ranks.clear();
  }
  // A later communicator of the same size may number its ranks anew.
  const std::size_t known_gpus = process.gpus.size();
  read_gpu(message, process);
  if (*size == process.world && (process.ranks.empty() || process.gpus.size() > known_gpus)) {
    keep_fact(process.ranks, *rank);
  }
  log.nodes = std::max(log.nodes, nodes.value_or(0));
  const auto id = parse_unsigned(field_after(message, " commId 0x"), 16);
  if (id.value_or(0) != 0) keep_fact(log.communicators, *id);
}

// `NCCL_IB_DISABLE set by environment to 1.`, or `NCCL_IB_HCA set to mlx5`.
void read_setting(std::string_view message, LoggedProcess& process) {
  const std::string_view name = message.substr(0, message.find(' '));
  std::string_view value = message.substr(name.size());
  if (!take_prefix(value, " set by environment to ") && !take_prefix(value, " set to ")) return;
  if (value.ends_with('.')) value.remove_suffix(1);
  // With a blank, other output has run into it.
  if (value.empty() || contains(value, " ") || name.size() > longest_fact) return;
  keep_fact(process.settings, {std::string(name), std::string(value.substr(0, longest_fact))});
}

// ` [0]mlx5_0:1/RoCE [1]mlx5_1:1/RoCE [RO]; OOB eth0:10.0.0.1<0>`. Two ports that NCCL merged are
// `[0]={[0]mlx5_0:1/IB, [1]mlx5_1:1/IB}`.
void read_rdma_ports(std::string_view list, LoggedProcess& process) {
  if (!contains(list, "OOB ")) return;
  std::vector<std::string> nics;
  for (const std::string_view word : split_words(list.substr(0, list.find("OOB ")), " ,{}")) {
    const std::string_view port = field_after(word, "]", "/");
    if (!contains(port, ":") || port.size() > longest_fact) continue;
    keep_fact(nics, std::string(port.ends_with(":1") ? port.substr(0, port.size() - 2) : port));
  }
  process.nics = std::move(nics);
}

void read_network_message(std::string_view message, LoggedProcess& process) {
  if (take_prefix(message, "NET/IB : Using")) {
    read_rdma_ports(message, process);
  } else if (message.starts_with("NET/IB : No device found")) {
    if (!process.nics) process.nics.emplace();
  } else if (message.starts_with("NET/OFI Selected ")) {
    const std::string_view provider = field_after(message, "rovider is ", " ,;");
    process.plugin_on_tcp = provider == "tcp" || provider == "sockets";
  } else if (contains(message, " : GPU Direct RDMA Enabled for HCA ")) {
    process.nics_reach_gpus = true;
  } else if (contains(message, " : GPU Direct RDMA Disabled for HCA ")) {
    if (!process.nics_reach_gpus) process.nics_reach_gpus = false;
  }
}

void read_chosen_network(std::string_view message, LoggedProcess& process) {
  const std::string_view name = field_after(message, "Using network ", "");
  if (!process.network.empty() || name.starts_with("plugin ")) return;
  process.network = name.substr(0, longest_fact);
  // So far it has tried one plugin after another, and those that do not fit the host complain.
  process.errors.clear();
}

// `Bootstrap: Using eth0:10.0.0.1<0>`
void read_own_address(std::string_view message, LoggedProcess& process) {
  const std::string interface = address_in(message.substr(0, longest_fact));
  process.address = interface.substr(interface.find(':') + 1);
}

void read_peer_access(std::string_view message, LoggedProcess& process) {
  // A communicator with one GPU a host says 1 as well, so any 0 wins.
  if (const auto all = parse_int(field_after(message, " isAllCudaP2p "))) {
    process.has_peer_access = process.has_peer_access.value_or(true) && *all == 1;
  }
}

}  // namespace

InfoTopic topic_of_info(std::string_view message) {
  using enum InfoTopic;
  static constexpr std::array<std::pair<std::string_view, InfoTopic>, 16> starts{{
      {"Channel ", channel},
      {"Ring ", channel},
      {"CollNet ", channel},
      {"Coll ", channel},
      {"NET/", network},
      {"comm 0x", communicator},
      {"ncclComm", communicator},
      {"[Rank ", communicator},
      {"NCCL_", setting},
      {"RCCL_", setting},
      {"Using network ", chosen_network},
      {"Check P2P Type ", peer_access},
      {"Bootstrap: Using ", address},
      {"Bootstrap : Using ", address},
      {"NCCL version ", version},
      {"RCCL version ", version},
  }};
  for (const auto& [start, topic] : starts) {
    if (message.starts_with(start)) return topic;
  }
  return other;
}

void read_nccl_info(InfoTopic topic, std::string_view message, bool cut, LoggedProcess& process,
                    JobLog& log) {
  if (cut && topic != InfoTopic::channel) return;
  switch (topic) {
    case InfoTopic::channel: return read_channel(message, cut, process);
    case InfoTopic::network: return read_network_message(message, process);
    case InfoTopic::communicator: return read_communicator(message, process, log);
    case InfoTopic::setting: return read_setting(message, process);
    case InfoTopic::chosen_network: return read_chosen_network(message, process);
    case InfoTopic::peer_access: return read_peer_access(message, process);
    case InfoTopic::address: return read_own_address(message, process);
    case InfoTopic::version: process.version = version_in_banner(message); return;
    case InfoTopic::other: return;
  }
}

std::string version_in_banner(std::string_view text) {
  if (!take_prefix(text, "NCCL version ") && !take_prefix(text, "RCCL version ")) return {};
  take_prefix(text, ": ");
  const std::string_view version = text.substr(0, find_any(text.substr(0, longest_fact), "+- "));
  const bool whole = is_made_of(version, ".0123456789") && std::ranges::count(version, '.') == 2;
  return whole && !version.ends_with('.') ? std::string(version) : "";
}

WarningKind kind_of_warning(std::string_view message) {
  if (mentions_any(message,
                   {"Got completion ", "Got CQE with error", "async fatal event",
                    "encountered a fatal error", "uncorrectable", "ibv_modify_qp failed"})) {
    return WarningKind::fatal;
  }
  if (mentions_any(message, {"closed by remote peer", "reset by peer", "Connection refused",
                             "Broken pipe", "[Service thread] ", "[Proxy Service"})) {
    return WarningKind::echo;
  }
  const bool advises =
      mentions_any(message, {"which can lead to", "GID table change", "client reregistration",
                             "port active", "communication established", "deprecated"});
  return advises ? WarningKind::advice : WarningKind::error;
}

bool tells_of_failed_collective(std::string_view line) {
  return mentions_any(line, {"Watchdog caught collective operation timeout", "NCCL error in: ",
                             "NCCL error: ", "Error: NCCL Error ", "NCCL communicator was aborted",
                             "NCCL operations have failed", "NCCL operation nccl"});
}

}  // namespace gputopo
