// Each host is a panel: NUMA nodes on top, the PCIe tree below them, and the GPUs' own links on
// tracks underneath. A box spans the parts below it, so that PCIe links are all vertical.

#include "formats/diagram/diagram.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

#include "base/collections.hpp"
#include "base/text.hpp"
#include "formats/diagram/drawing.hpp"
#include "formats/diagram/meshes.hpp"
#include "formats/diagram/tracks.hpp"
#include "model/labels.hpp"

namespace gputopo {
namespace {

constexpr double least_page_width = 720;
constexpr double level_height = 62;
constexpr double track_gap = 17;

std::string svg_line(const std::string& path, LinkKind kind, const Rate& peak) {
  return fmt::format("<path d=\"{}\" fill=\"none\" stroke=\"{}\" stroke-width=\"{:.2f}\"{}/>\n",
                     path, link_colour(kind), line_width(peak.gbps),
                     peak.origin == Origin::assumed ? " stroke-dasharray=\"6 3\"" : "");
}

double tag_width(const std::string& text) { return letter_width * letters_in(text) + 6; }

// A link's figure, on a white patch that hides the line behind it.
std::string svg_tag(double x, double y, const std::string& text) {
  const double width = tag_width(text);
  return fmt::format(
             "<rect x=\"{:.1f}\" y=\"{:.1f}\" width=\"{:.1f}\" height=\"12\" fill=\"#fff\"/>",
             x - width / 2, y - 6, width) +
         svg_text(x, y + 3.5, text, " text-anchor=\"middle\"");
}

// One host, drawn from the origin. Links between NUMA nodes rise above it, to `top`.
class HostPanel {
 public:
  HostPanel(const Topology& topology, const PartTree& tree, int host)
      : topology_(topology), tree_(tree) {
    for (const PartId root : tree.roots[host]) {
      // Nodes of memory alone, such as a GPU's, would only crowd the picture.
      if (topology.part(root).cpus.empty() && tree.children[root].empty()) continue;
      roots_.push_back(root);
      levels_ = std::max(levels_, depth_below(root));
    }
    for (const PartId root : roots_) {
      width = place(root, width + (root == roots_.front() ? 0 : 3 * box_gap), 0);
    }
    for (const auto& [id, box] : boxes_) bottom = std::max(bottom, box.bottom());
    draw_links();
    for (const PartId root : roots_) draw_boxes(root);
  }

  /// Like hosts give the same text.
  std::string shape() const { return lines_ + tags_ + traits_; }
  std::string svg() const { return lines_ + tags_ + labels_; }

  double width = 0, top = 0, bottom = 0;
  std::set<LinkKind> kinds;

 private:
  int depth_below(PartId id) const {
    int depth = 0;
    for (const PartId child : tree_.children[id]) depth = std::max(depth, 1 + depth_below(child));
    return depth;
  }

  double text_width(PartId id, double least, double most) const {
    for (const auto& line : part_caption(topology_, tree_, id)) {
      least = std::max(least, letter_width * count_of(line) + 10);
    }
    return std::min(least, most);
  }

  // Gives the right edge of the branch.
  double place(PartId id, double x, int level) {
    const PartKind kind = topology_.part(id).kind;
    if (kind == PartKind::gpu || kind == PartKind::nic) {
      const double wide = text_width(id, kind == PartKind::gpu ? 96 : 52, 130);
      return (boxes_[id] = {x, 14 + levels_ * level_height, wide, 46}).right();
    }
    std::vector<PartId> shown = tree_.children[id];
    std::erase_if(shown, [&](PartId child) { return tree_.is_virtual(child); });
    double right = x;
    for (const PartId child : shown)
      right = place(child, right + (right > x ? box_gap : 0), level + 1);
    if (kind == PartKind::numa) {
      return (boxes_[id] = {x, 0, std::max(right - x, text_width(id, 70, 170)), 36}).right();
    }
    const double from = shown.empty() ? x : boxes_[shown.front()].middle() - 20;
    const double to = shown.empty() ? x + 40 : boxes_[shown.back()].middle() + 20;
    boxes_[id] = {from, 14 + level * level_height, to - from, 20};
    return std::max(right, to);
  }

  void draw_boxes(PartId id) {
    if (!boxes_.contains(id)) return;
    const Part& part = topology_.part(id);
    auto caption = part_caption(topology_, tree_, id);
    if (part.kind == PartKind::pcie_switch && boxes_[id].width < 80) caption = {"PCIe"};
    labels_ += svg_box(boxes_[id], part_colour(part.kind), caption);
    traits_ += tree_.gpus[id].empty() ? join(caption, ",") : tree_.gpus[id].front()->model;
    for (const PartId child : tree_.children[id]) draw_boxes(child);
  }

  void draw(const std::string& path, const Link& link) {
    kinds.insert(link.kind);
    lines_ += svg_line(path, link.kind, link.peak);
  }

  void draw_links() {
    std::vector<Link> sockets, peers;
    std::map<PartId, std::vector<Link>> fabrics;
    for (Link link : topology_.links()) {
      if (topology_.part(link.a).kind > topology_.part(link.b).kind) std::swap(link.a, link.b);
      const PartKind lower_end = topology_.part(link.b).kind;
      if (!boxes_.contains(link.a)) continue;
      if (lower_end == PartKind::fabric_switch) fabrics[link.b].push_back(link);
      if (!boxes_.contains(link.b)) continue;
      if (link.kind == LinkKind::pcie || topology_.part(link.a).kind != lower_end) {
        draw_downlink(link);
      } else {
        (lower_end == PartKind::numa ? sockets : peers).push_back(link);
      }
    }
    draw_sockets(sockets);
    const std::vector<Mesh> meshes = take_meshes(peers);
    bottom += draw_tracks(peers, 1, fabrics.empty() ? 0 : 1);
    draw_meshes(meshes);
    for (const auto& [id, links] : fabrics) draw_fabric(id, links);
  }

  // A GPU's own link to the CPU runs to the left of its PCIe link.
  void draw_downlink(const Link& link) {
    const Box &above = boxes_[link.a], &below = boxes_[link.b];
    const bool pcie = link.kind == LinkKind::pcie;
    const double x = pcie ? below.middle() : below.x + 14;
    draw(fmt::format("M{:.1f} {:.1f}L{:.1f} {:.1f}", std::clamp(x, above.x, above.right()),
                     above.bottom(), x, below.y),
         link);
    tags_ += svg_tag(x, below.y - 20, format_rate(link.peak));
  }

  // A mesh of like links is one rail.
  void draw_sockets(const std::vector<Link>& links) {
    const bool alike =
        std::ranges::all_of(links, [&](const Link& link) { return link.peak == links[0].peak; });
    if (links.size() < 2 || !alike) {
      top = -draw_tracks(links, -1, 0);
      return;
    }
    const double from = boxes_[roots_.front()].middle(), to = boxes_[roots_.back()].middle();
    std::string path = fmt::format("M{:.1f} -22H{:.1f}", from, to);
    for (const PartId root : roots_) path += fmt::format("M{:.1f} -22V0", boxes_[root].middle());
    draw(path, links.front());
    tags_ += svg_tag((from + boxes_[roots_[1]].middle()) / 2, -22,
                     link_caption(links.front()) + " a pair");
    top = -30;
  }

  // Where each link meets its two boxes. Far peers get the inner places, so that nested links do
  // not cross. `spare` places stay free on the right.
  std::vector<std::pair<double, double>> attachments(const std::vector<Link>& links, int spare) {
    std::map<PartId, std::vector<std::tuple<bool, double, int>>> ends;
    for (int i = 0; i < count_of(links); ++i) {
      ends[links[i].a].emplace_back(true, -boxes_[links[i].b].x, i);
      ends[links[i].b].emplace_back(false, -boxes_[links[i].a].x, i);
    }
    std::vector<std::pair<double, double>> spans(links.size());
    for (auto& [id, list] : ends) {
      std::ranges::sort(list);
      for (int place = 0; place < count_of(list); ++place) {
        const auto [rightward, distance, i] = list[place];
        (rightward ? spans[i].first : spans[i].second) =
            boxes_[id].x + boxes_[id].width * (place + 1) / (count_of(list) + spare + 1);
      }
    }
    return spans;
  }

  // Links within a row, below it (1) or above it (-1), the shortest nearest. Gives their depth.
  double draw_tracks(std::vector<Link> links, int side, int spare) {
    for (Link& link : links) {
      if (boxes_[link.a].x > boxes_[link.b].x) std::swap(link.a, link.b);
    }
    std::ranges::sort(links, {}, [&](const Link& link) {
      return std::pair(boxes_[link.b].x - boxes_[link.a].x, boxes_[link.a].x);
    });
    const auto spans = attachments(links, spare);
    const std::vector<int> tracks = tracks_for(spans);
    std::vector<Drop> drops;
    for (int i = 0; i < count_of(links); ++i) {
      drops.insert(drops.end(), {{spans[i].first, tracks[i]}, {spans[i].second, tracks[i]}});
    }
    std::ranges::sort(drops, {}, &Drop::x);
    for (int i = 0; i < count_of(links); ++i) {
      const auto [from, to] = spans[i];
      const double edge = side > 0 ? boxes_[links[i].a].bottom() : 0;
      const double y = edge + side * (5 + track_gap * (tracks[i] + 1));
      draw(fmt::format("M{0:.1f} {1:.1f}V{2:.1f}Q{0:.1f} {3:.1f} {4:.1f} {3:.1f}H{5:.1f}Q{6:.1f} "
                       "{3:.1f} {6:.1f} {2:.1f}V{1:.1f}",
                       from, edge, y - side * 8, y, from + 8, to - 8, to),
           links[i]);
      std::string caption = link_caption(links[i]);
      if (to - from < tag_width(caption) + 10) caption = format_rate(links[i].peak);
      tags_ += svg_tag(tag_place(from, to, tracks[i], tag_width(caption), drops), y, caption);
    }
    crowded_ = side > 0 && !links.empty();
    return tracks.empty() ? 0 : 13 + track_gap * (std::ranges::max(tracks) + 1);
  }

  // A rail with a dot for each member, where a wire for each pair would be a tangle.
  void draw_meshes(const std::vector<Mesh>& meshes) {
    std::vector<std::vector<double>> drops;
    std::vector<std::pair<double, double>> spans;
    for (const Mesh& mesh : meshes) {
      std::vector<double>& places = drops.emplace_back();
      for (const PartId id : mesh.members) places.push_back(boxes_[id].middle());
      std::ranges::sort(places);
      spans.emplace_back(places.front(), places.back());
    }
    const std::vector<int> tracks = tracks_for(spans);
    const double above = bottom;
    for (std::size_t i = 0; i < meshes.size(); ++i) {
      const auto& [members, link] = meshes[i];
      const double y = above + 24 + 2 * track_gap * tracks[i];
      std::string path = fmt::format("M{:.1f} {:.1f}H{:.1f}", spans[i].first, y, spans[i].second);
      for (const double x : drops[i]) {
        path += fmt::format("M{:.1f} {:.1f}V{:.1f}", x, y, boxes_[members.front()].bottom());
        tags_ += fmt::format("<circle cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"{:.1f}\" fill=\"{}\"/>\n", x,
                             y, 2.5 + line_width(link.peak.gbps) / 2, link_colour(link.kind));
      }
      draw(path, link);
      tags_ += svg_tag((spans[i].first + spans[i].second) / 2, y + 16,
                       fmt::format("Full mesh: each of the {} pairs has its own {} GB/s",
                                   members.size() * (members.size() - 1) / 2, link_caption(link)));
      bottom = std::max(bottom, y + 24);
      crowded_ = true;
    }
  }

  void draw_fabric(PartId id, const std::vector<Link>& links) {
    const Box bar{0, bottom + 44, width, 24};
    for (const Link& link : links) {
      const Box& gpu = boxes_[link.a];
      const double x = crowded_ ? gpu.right() - 8 : gpu.middle();
      draw(fmt::format("M{:.1f} {:.1f}V{:.1f}", x, gpu.bottom(), bar.y), link);
      tags_ += svg_tag(x, bar.y - 22, link_caption(link));
    }
    const int members = count_of(topology_.fabric_steps(id));
    const std::string shared =
        members > count_of(links) ? fmt::format(", shared by {} GPUs", members) : "";
    labels_ +=
        svg_box(bar, part_colour(PartKind::fabric_switch), {part_label(topology_, id) + shared});
    traits_ += std::to_string(id);
    bottom = bar.bottom();
  }

  const Topology& topology_;
  const PartTree& tree_;
  std::vector<PartId> roots_;
  std::map<PartId, Box> boxes_;
  int levels_ = 0;
  bool crowded_ = false;  // tracks run below the GPUs
  std::string lines_, tags_, labels_, traits_;
};

// Stacks the panels, and ends with the legend.
class DiagramPage {
 public:
  explicit DiagramPage(const Topology& topology) : topology_(topology) {
    const PartTree tree(topology);
    const int hosts = count_of(topology.hosts());
    for (int first = 0, end = 1; first < hosts; first = end++) {
      const HostPanel panel(topology, tree, first);
      while (hosts > 2 && end < hosts && HostPanel(topology, tree, end).shape() == panel.shape())
        ++end;
      if (hosts > 1) add_heading("Host " + host_label(topology, first));
      add_panel(panel);
      if (end > first + 1) add_like_hosts(first + 1, end);
    }
    add_legend();
  }

  std::string svg() const {
    const std::string& description = topology_.description().description;
    const std::string title = topology_.name() + (description.empty() ? "" : ": " + description);
    return svg_page(title, width_, y_, body_);
  }

 private:
  void add_heading(const std::string& text) {
    body_ += svg_text(page_margin, y_ + 10, cut_to_fit(text, width_ / 1.2), " font-size=\"12\"");
    y_ += 20;
  }

  void add_panel(const HostPanel& panel) {
    body_ += fmt::format("<g transform=\"translate({} {:.1f})\">\n{}</g>\n", page_margin,
                         y_ - panel.top, panel.svg());
    y_ += panel.bottom - panel.top + 18;
    width_ = std::max(width_, panel.width);
    kinds_.insert(panel.kinds.begin(), panel.kinds.end());
  }

  void add_like_hosts(int first, int end) {
    add_heading(counted(end - first, "more host") + " with the same wiring");
    const int columns = static_cast<int>((width_ + box_gap) / (104 + box_gap));
    for (int host = first; host < end; ++host) {
      std::vector<int> indices;
      for (const Gpu& gpu : topology_.gpus()) {
        if (topology_.part(gpu.part).host == host) indices.push_back(gpu.index);
      }
      const int column = (host - first) % columns;
      if (column == 0 && host > first) y_ += 32 + box_gap;
      body_ +=
          svg_box({page_margin + column * (104 + box_gap), y_, 104, 32}, part_colour(PartKind::gpu),
                  {host_label(topology_, host), "GPU " + range_list(indices)});
    }
    y_ += 50;
  }

  void add_legend() {
    double x = page_margin;
    const auto sample = [&](LinkKind kind, Rate peak, const std::string& text) {
      body_ += svg_line(fmt::format("M{:.1f} {:.1f}h24", x, y_ + 8), kind, peak) +
               svg_text(x + 30, y_ + 11.5, text);
      x += 46 + letter_width * count_of(text);
    };
    const std::map<LinkKind, std::string> names{{LinkKind::pcie, "PCIe"},
                                                {LinkKind::nvlink, "NVLink"},
                                                {LinkKind::xgmi, "xGMI"},
                                                {LinkKind::c2c, "C2C"},
                                                {LinkKind::given, "given for the pair"},
                                                {LinkKind::socket, "between NUMA nodes"}};
    for (const LinkKind kind : kinds_) {
      sample(kind, {50, Origin::nominal},
             names.contains(kind) ? names.at(kind) : std::string(name_of(kind)));
    }
    sample(LinkKind::pcie, {25, Origin::assumed}, "assumed (~)");
    x = page_margin;
    y_ += 22;
    for (const int gbps : {16, 50, 200, 900}) {
      sample(LinkKind::pcie, {1.0 * gbps, Origin::nominal}, std::to_string(gbps));
    }
    body_ += svg_text(x, y_ + 11.5, "Peak in GB/s, one way; 2 × 25 is two links of 25");
    y_ += 16;
  }

  const Topology& topology_;
  std::string body_;
  std::set<LinkKind> kinds_;
  double y_ = 46;
  double width_ = least_page_width;
};

}  // namespace

std::string machine_svg(const Topology& topology) { return DiagramPage(topology).svg(); }

Exported write_svg(const Topology& topology, const ExportOptions& /*options*/) {
  Exported picture{machine_svg(topology)};
  if (topology.gpus().empty()) picture.warnings.push_back(topology.name() + " has no GPU to draw");
  return picture;
}

}  // namespace gputopo
