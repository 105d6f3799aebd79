#include "base/collections.hpp"
#include "base/hostlist.hpp"
#include "base/text.hpp"
#include "formats/infiniband/infiniband.hpp"
#include "gputopo/export.hpp"
#include "gputopo/network_check.hpp"
#include "promises.hpp"
#include "render/network.hpp"

namespace gputopo::fuzz {
namespace {

// A hostlist can stand for more hosts than the fuzzer has time for.
constexpr int most_used_hosts = 500;

void require_nested(const Network& network) {
  for (int tier = 0; tier < count_of(network.tiers()); ++tier) {
    std::vector<std::string> names;
    for (const Domain& domain : network.tiers()[tier]) {
      require(!domain.hosts.empty(), "a domain has a host");
      for (const int host : domain.hosts)
        require(network.domain_of(host, tier) == count_of(names), "domains nest");
      names.push_back(domain.name);
    }
    require(sorted_unique(names).size() == names.size(), "a domain's name is unique in its tier");
  }
}

}  // namespace

void read_network(std::string_view input) {
  const Network network = parse_network(input, "input");
  if (count_of(network.cabling().hosts) > most_used_hosts) return;
  require_nested(network);
  const auto choose = [&](int count, int segment) {
    const HostChoice choice = choose_hosts(network, {.count = count, .segment = segment});
    require(count_of(sorted_unique(choice.hosts)) == count, "a choice has so many hosts");
  };
  const auto export_all = [&] {
    for (const ExportFormat& format : network_export_formats())
      attempt([&] { export_network(network, format.name); });
  };
  use_one(input, {[&] { to_text(network, as_argument); }, [&] { to_json(network).dump(); },
                  [&] { check_network(network, network); }, export_all, [&] { choose(3, 1); },
                  [&] { choose(4, 2); }});
}

void read_host_names(std::string_view input) {
  attempt([&] { read_guid_names(input); });
  Allowance few(most_used_hosts, "names");
  const auto hosts = expand_hostlist(input, few);
  require_readable([&] {
    require(expand_hostlist(compress_hostlist(hosts)) == hosts, "a hostlist is read back");
  });
  for (int at = 1; at < count_of(hosts); ++at) {
    const int ways = (natural_less(hosts[at - 1], hosts[at]) ? 1 : 0) +
                     (natural_less(hosts[at], hosts[at - 1]) ? 1 : 0);
    require(ways == (hosts[at - 1] == hosts[at] ? 0 : 1), "names have one order");
  }
}

}  // namespace gputopo::fuzz
