#include "formats/diagram/meshes.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/collections.hpp"

namespace gputopo {

std::vector<Mesh> take_meshes(std::vector<Link>& links) {
  constexpr std::size_t smallest_mesh = 4;
  std::map<PartId, std::set<PartId>> with_peers;
  for (const Link& link : links) {
    for (const PartId end : {link.a, link.b}) with_peers[end].insert({link.a, link.b});
  }
  std::vector<Mesh> meshes;
  for (const auto& entry : with_peers) {
    const std::set<PartId>& group = entry.second;
    if (group.size() < smallest_mesh || entry.first != *group.begin()) continue;
    if (std::ranges::any_of(group, [&](PartId id) { return with_peers.at(id) != group; })) continue;
    const auto is_inside = [&](const Link& link) { return group.contains(link.a); };
    const std::vector<Link> own = those_that(links, is_inside);
    const auto is_alike = [&](const Link& link) {
      return link.kind == own[0].kind && link.count == own[0].count && link.peak == own[0].peak;
    };
    if (2 * own.size() != group.size() * (group.size() - 1) || !std::ranges::all_of(own, is_alike))
      continue;
    meshes.push_back({{group.begin(), group.end()}, own[0]});
    std::erase_if(links, is_inside);
  }
  return meshes;
}

}  // namespace gputopo
