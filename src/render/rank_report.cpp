#include <fmt/format.h>

#include <map>

#include "base/collections.hpp"
#include "base/text.hpp"
#include "gputopo/cluster_trees.hpp"
#include "render/cluster_report.hpp"
#include "render/table.hpp"

namespace gputopo {
namespace {

// A rank's part in one ring, and in the trees that follow that ring.
struct RankRole {
  RingNeighbours ring;
  std::string nic_in;  // only where this rank itself receives from the network
  std::string nic_out;
  std::vector<TreeNeighbours> trees;
};

std::vector<RankRole> roles_of(const Cluster& cluster, const ClusterRings& rings,
                               const RankSite& site) {
  std::vector<RankRole> roles;
  if (!rings.peak) return roles;
  const auto nics = cluster.kinds()[site.kind].topology.nics();
  for (const Ring& ring : rings.through(cluster, site.node)) {
    const int number = count_of(roles);
    RankRole role{ring_neighbours(cluster, rings, number, site.rank)};
    if (ring.nic_in && ring.gpus.front() == site.gpu) role.nic_in = nics[*ring.nic_in].name;
    if (ring.nic_out && ring.gpus.back() == site.gpu) role.nic_out = nics[*ring.nic_out].name;
    for (int tree = 0; tree < trees_per_ring; ++tree) {
      role.trees.push_back(tree_neighbours(cluster, rings, number, tree, site.rank));
    }
    roles.push_back(std::move(role));
  }
  return roles;
}

// Its neighbours, and the other ranks of its node.
std::vector<int> partners_of(const Cluster& cluster, const RankSite& site,
                             const std::vector<RankRole>& roles) {
  std::vector<int> ranks;
  for (const int gpu : cluster.kinds()[site.kind].gpus) {
    if (gpu != site.gpu) ranks.push_back(cluster.rank_of(site.node, gpu));
  }
  for (const RankRole& role : roles) {
    ranks.insert(ranks.end(), {role.ring.previous, role.ring.next});
    for (const TreeNeighbours& tree : role.trees) {
      if (tree.parent) ranks.push_back(*tree.parent);
      ranks.insert(ranks.end(), tree.children.begin(), tree.children.end());
    }
  }
  return sorted_unique(std::move(ranks));
}

std::string site_line(const Topology& topology, const RankSite& site) {
  std::string line = fmt::format("Rank {}: node {} ({}), ", site.rank, site.node, topology.name());
  if (topology.hosts().size() > 1) {
    const std::string& host = topology.hosts()[site.host].name;
    line += fmt::format("GPU {}, host {}, ", site.gpu,
                        host.empty() ? "#" + std::to_string(site.host) : host);
  }
  return printable(fmt::format("{}device {}, bus id {}", line, site.device,
                               site.bus_id ? site.bus_id->str() : "unknown"));
}

std::string roles_table(const std::vector<RankRole>& roles) {
  const auto by_nic = [](int rank, const std::string& nic) {
    return nic.empty() ? std::to_string(rank) : fmt::format("{} by {}", rank, nic);
  };
  std::vector<TableRow> table{
      {"", "Ring", "Previous", "Next", "Tree 0 parent", "Children", "Tree 1 parent", "Children"}};
  for (const RankRole& role : roles) {
    TableRow row{"", std::to_string(table.size() - 1), by_nic(role.ring.previous, role.nic_in),
                 by_nic(role.ring.next, role.nic_out)};
    for (const TreeNeighbours& tree : role.trees) {
      row.push_back(tree.parent ? std::to_string(*tree.parent) : "-");
      row.push_back(tree.children.empty() ? "-" : comma_list(tree.children));
    }
    table.push_back(std::move(row));
  }
  return format_table(table);
}

}  // namespace

std::string format_rank(const Cluster& cluster, const ClusterRings& rings, int rank) {
  const RankSite site = cluster.site(rank);
  const auto roles = roles_of(cluster, rings, site);
  std::string text = "\n" + site_line(cluster.kinds()[site.kind].topology, site) + "\n";
  if (roles.empty()) return text;
  std::map<Transport, std::vector<int>> by_transport;
  for (const int other : partners_of(cluster, site, roles)) {
    by_transport[cluster.transport(rank, other)].push_back(other);
  }
  std::vector<std::string> groups;
  for (const auto& [transport, ranks] : by_transport) {
    groups.push_back(fmt::format("{} to {}", name_of(transport), range_list(ranks)));
  }
  return text + roles_table(roles) + "Transports: " + join(groups, "; ") + "\n";
}

Json rank_json(const Cluster& cluster, const ClusterRings& rings, int rank) {
  const RankSite site = cluster.site(rank);
  const auto roles = roles_of(cluster, rings, site);
  Json::Array in_rings, in_trees, transports;
  for (const RankRole& role : roles) {
    for (int tree = 0; tree < trees_per_ring; ++tree) {
      in_trees.push_back(Json::object({{"ring", in_rings.size()},
                                       {"tree", tree},
                                       {"parent", role.trees[tree].parent},
                                       {"children", role.trees[tree].children}}));
    }
    in_rings.push_back(Json::object({{"previous", role.ring.previous},
                                     {"next", role.ring.next},
                                     {"nic_in", Json::text_or_null(role.nic_in)},
                                     {"nic_out", Json::text_or_null(role.nic_out)}}));
  }
  for (const int other : partners_of(cluster, site, roles)) {
    const Transport transport = cluster.transport(rank, other);
    const Json name = transport == Transport::unknown ? Json() : Json(name_of(transport));
    transports.push_back(Json::object({{"rank", other}, {"transport", name}}));
  }
  const Host& host = cluster.kinds()[site.kind].topology.hosts()[site.host];
  return Json::object({{"rank", rank},
                       {"node", site.node},
                       {"local_rank", site.local_rank},
                       {"gpu", site.gpu},
                       {"host", Json::text_or_null(host.name)},
                       {"device", site.device},
                       {"bus_id", site.bus_id ? Json(site.bus_id->str()) : Json()},
                       {"rings", std::move(in_rings)},
                       {"trees", std::move(in_trees)},
                       {"transports", std::move(transports)}});
}

}  // namespace gputopo
