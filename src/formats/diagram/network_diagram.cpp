// A network by its domains: boxes inside boxes as SVG, and a tree for Graphviz.

#include <fmt/format.h>

#include "base/collections.hpp"
#include "base/hostlist.hpp"
#include "base/text.hpp"
#include "formats/diagram/diagram.hpp"
#include "formats/diagram/drawing.hpp"
#include "formats/domain_tree.hpp"

namespace gputopo {
namespace {

constexpr double domains_width = 1160, leaf_width = 152, leaf_height = 60;
constexpr double panel_padding = 10, panel_heading = 26;

DomainTree tree_to_draw(const Network& network) {
  return domain_tree(network,
                     {"a picture", [](std::string_view name) { return std::string(name); }});
}

int hosts_below(const DomainTree& tree, const Branch& branch) {
  int hosts = count_of(branch.hosts);
  for (const int child : branch.children) hosts += hosts_below(tree, tree.branches[child]);
  return hosts;
}

std::string switch_count(int count) {
  return fmt::format("{} switch{}", count, count == 1 ? "" : "es");
}

std::string network_title(const Network& network, const DomainTree& tree) {
  int hosts = 0;
  for (const int top : tree.tops) hosts += hosts_below(tree, tree.branches[top]);
  std::string title = fmt::format("{}: {}, {}", network.cabling().name, counted(hosts, "host"),
                                  switch_count(count_of(network.cabling().switches)));
  if (const auto rails = network.rails()) title += ", " + counted(*rails, "rail");
  return title;
}

// Its name, then what it holds.
std::vector<std::string> branch_caption(const Network& network, const DomainTree& tree,
                                        const Branch& branch) {
  const std::string other = branch.tier == 0    ? "Unknown place"
                            : tree.islands == 1 ? "The whole network"
                                                : "One part of the network";
  std::vector<std::string> lines{branch.domain ? branch.domain->name : other,
                                 counted(hosts_below(tree, branch), "host")};
  if (branch.domain && network.cabling().physical)
    lines.back() += ", " + switch_count(count_of(branch.domain->switches));
  if (branch.hosts.empty()) return lines;
  constexpr int letters_in_a_box = 24;
  const std::string list = compress_hostlist(branch.hosts);
  const std::string &first = branch.hosts.front(), &last = branch.hosts.back();
  lines.push_back(letters_in(list) <= letters_in_a_box || first == last ? list
                                                                        : first + " … " + last);
  return lines;
}

// Empty where the cables are unknown.
std::string uplink_caption(const Network& network, const Branch& branch) {
  if (!branch.domain || !network.cabling().physical || branch.domain->uplinks.empty()) return "";
  const auto ratio = branch.domain->oversubscription();
  return counted(count_of(branch.domain->uplinks), "uplink") +
         (ratio ? fmt::format(", {}:1", figure(*ratio)) : "");
}

std::string_view branch_colour(const Branch& branch) {
  if (branch.tier == 0) return part_colour(branch.domain ? PartKind::gpu : PartKind::nic);
  return part_colour(branch.tier % 2 == 1 ? PartKind::numa : PartKind::pcie_switch);
}

class DomainPanels {
 public:
  DomainPanels(const Network& network, const DomainTree& tree) : network_(network), tree_(tree) {}

  /// Leaves fill rows, and each wider domain takes a row of its own. Moves `y` below them.
  std::string draw(const std::vector<int>& members, double x, double& y, double width) const {
    const int columns = std::max(1, static_cast<int>((width + box_gap) / (leaf_width + box_gap)));
    const double step = (width + box_gap) / columns;
    std::string svg;
    int column = 0;
    for (const int member : members) {
      const Branch& branch = tree_.branches[member];
      if (branch.tier > 0) {
        svg += draw_panel(branch, x, y, width);
        column = 0;
        continue;
      }
      if (column == 0) y += leaf_height + box_gap;
      svg += svg_box({x + column * step, y - leaf_height - box_gap, step - box_gap, leaf_height},
                     branch_colour(branch), lines_of(branch));
      column = (column + 1) % columns;
    }
    return svg;
  }

 private:
  std::vector<std::string> lines_of(const Branch& branch) const {
    std::vector<std::string> lines = branch_caption(network_, tree_, branch);
    if (const std::string up = uplink_caption(network_, branch); !up.empty()) lines.push_back(up);
    return lines;
  }

  std::string draw_panel(const Branch& branch, double x, double& y, double width) const {
    const double top = y, inner = std::max(leaf_width, width - 2 * panel_padding);
    const std::string inside = draw(branch.children, x + panel_padding, y += panel_heading, inner);
    const std::string frame = svg_rect({x, top, width, y + 2 - top}, branch_colour(branch));
    y += 2 + box_gap;
    return frame +
           svg_text(x + panel_padding, top + 17,
                    cut_to_fit(join(lines_of(branch), " · "), inner / 1.2),
                    R"( font-size="12" font-weight="bold")") +
           inside;
  }

  const Network& network_;
  const DomainTree& tree_;
};

}  // namespace

Exported write_network_svg(const Network& network) {
  const DomainTree tree = tree_to_draw(network);
  double y = 46;
  std::string body = DomainPanels(network, tree).draw(tree.tops, page_margin, y, domains_width);
  body += svg_text(page_margin, y += 10,
                   std::string("A box is a domain: hosts that are equally near to each other.") +
                       (network.cabling().physical
                            ? " 2:1 means that twice as much can enter it as its uplinks carry."
                            : ""));
  return {svg_page(network_title(network, tree), domains_width, y, body), tree.warnings};
}

Exported write_network_dot(const Network& network) {
  const DomainTree tree = tree_to_draw(network);
  std::string text = dot_opening("network", {network_title(network, tree)});
  for (int at = 0; at < count_of(tree.branches); ++at) {
    const Branch& branch = tree.branches[at];
    text += fmt::format("  d{} [label={}, fillcolor=\"{}\"];\n", at,
                        dot_text(branch_caption(network, tree, branch)), branch_colour(branch));
    for (const int child : branch.children) {
      text += fmt::format("  d{} -- d{} [label={}];\n", at, child,
                          dot_text({uplink_caption(network, tree.branches[child])}));
    }
  }
  return {text + "}\n", tree.warnings};
}

}  // namespace gputopo
