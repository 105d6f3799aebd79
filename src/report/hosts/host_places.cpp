#include "report/hosts/host_places.hpp"

#include <cmath>
#include <limits>
#include <unordered_set>

#include "base/collections.hpp"
#include "base/hostlist.hpp"

namespace gputopo {
namespace {

constexpr int unknown_place = std::numeric_limits<int>::max();
constexpr int most_named_cells = 128;

using HostNames = std::vector<std::string_view>;

struct HostBand {
  std::string domain;  // empty where domains are not drawn
  HostNames hosts;
};

int divided_up(int count, int by) { return (count + by - 1) / by; }

int domain_position(std::string_view name, const std::optional<Network>& network, int tier) {
  const auto host = network ? network->find_host(name) : std::nullopt;
  return host ? network->domain_of(*host, tier).value_or(unknown_place) : unknown_place;
}

HostNames ordered_hosts(const std::vector<JudgedRun>& runs, const std::optional<Network>& network) {
  std::unordered_set<std::string_view> seen;
  std::vector<std::pair<int, std::string_view>> placed;
  for (const JudgedRun& run : runs) {
    for (const HostEnd& end : run.ends) {
      if (seen.insert(end.host).second)
        placed.emplace_back(domain_position(end.host, network, 0), end.host);
    }
  }
  std::ranges::stable_sort(placed, [](const auto& a, const auto& b) {
    return a.first != b.first ? a.first < b.first : natural_less(a.second, b.second);
  });
  HostNames hosts;
  for (const auto& [domain, host] : placed) hosts.push_back(host);
  return hosts;
}

// The domains of the narrowest tier that leaves a row for each.
std::vector<HostBand> bands_of(const HostNames& hosts, const std::optional<Network>& network,
                               int most_rows) {
  for (int tier = 0; network && tier < count_of(network->tiers()); ++tier) {
    std::vector<HostBand> bands;
    int last = -1;
    for (const std::string_view host : hosts) {
      const int domain = domain_position(host, network, tier);
      if (std::exchange(last, domain) != domain)
        bands.push_back(
            {domain == unknown_place ? "unknown" : network->tiers()[tier][domain].name});
      bands.back().hosts.push_back(host);
    }
    if (count_of(bands) <= most_rows) return bands;
  }
  return {{"", hosts}};
}

int rows_for(const std::vector<HostBand>& bands, int hosts_in_a_row) {
  int rows = 0;
  for (const HostBand& band : bands) rows += divided_up(count_of(band.hosts), hosts_in_a_row);
  return rows;
}

// Single hosts make a rough square whose rows are easy to count along.
int wanted_row_length(int hosts, bool of_pairs, const HostRoom& room) {
  if (of_pairs) return 1;
  if (hosts <= most_named_cells) return room.named_columns;
  return 10 * static_cast<int>(std::ceil(std::sqrt(hosts) / 10));
}

}  // namespace

HostPlaces place_hosts(const std::vector<JudgedRun>& runs, const std::optional<Network>& network,
                       const HostRoom& room) {
  const HostNames hosts = ordered_hosts(runs, network);
  const std::vector<HostBand> bands = bands_of(hosts, network, room.rows);
  HostPlaces places;
  HostMap& map = places.frame;
  map.of_pairs = std::ranges::any_of(runs, [](const auto& run) { return run.ends.size() == 2; });
  int length = wanted_row_length(count_of(hosts), map.of_pairs, room);
  while (rows_for(bands, length) > room.rows) ++length;
  map.hosts_per_cell = map.of_pairs ? length : divided_up(length, room.rows);
  for (const HostBand& band : bands) {
    RowGroup domain{band.domain};
    for (int position = 0; position < count_of(band.hosts); ++position) {
      if (position % length == 0) {
        domain.rows.push_back(count_of(map.rows));
        map.rows.emplace_back(band.hosts[position]);
      }
      const int row = domain.rows.back();
      const int column = map.of_pairs ? row : position % length / map.hosts_per_cell;
      places.of_host[band.hosts[position]] = {row, column};
      map.columns = std::max(map.columns, column + 1);
    }
    if (!band.domain.empty()) map.domains.push_back(std::move(domain));
  }
  map.named_cells =
      !map.of_pairs && count_of(hosts) <= most_named_cells && count_of(map.rows) <= room.named_rows;
  return places;
}

}  // namespace gputopo
