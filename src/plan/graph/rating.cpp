// Holds a graph file against a job. The libraries examine almost none of this when they load one.

#include <fmt/format.h>

#include <array>
#include <map>

#include "base/collections.hpp"
#include "base/message.hpp"
#include "base/text.hpp"
#include "plan/graph/budgets.hpp"
#include "plan/graph/rating.hpp"
#include "plan/rings/rating.hpp"

namespace gputopo {
namespace nccl_graph {
namespace {

constexpr std::array graph_names{"ring", "tree", "collnet-chain", "nvls", "collnet-direct"};
// The libraries round their link rates, and file speeds have few digits.
constexpr double speed_tolerance = 1.02;

struct CheckedGraph {
  int line = 0;
  std::vector<Ring> channels;
  bool nets_known = true;
};

class GraphChecker {
 public:
  explicit GraphChecker(const Node& node) : node_(node) {
    if (node.dialect() == GraphDialect::nccl) budgets_.emplace(node);
  }

  GraphReport check(const std::vector<ListedGraph>& graphs) {
    report_.dialect = node_.dialect();
    report_.kind = node_.kind();
    for (const ListedGraph& graph : graphs) check_graph(graph);
    match_rings_to_trees();
    rate_used_rings();
    if (node_.networked() && !checked_.empty()) warn(node_.net_guess());
    if (budgets_ && budgets_->splits_host() && !checked_.empty()) {
      warn(
          "some GPUs reach a NIC faster than each other, so NCCL should take the host for several "
          "nodes, and refuse the file; NCCL_NET_DISABLE_INTRA=1 keeps it whole");
    }
    return std::move(report_);
  }

 private:
  void warn(Message text) {
    if (!text.empty() && !has(report_.warnings, text)) report_.warnings.push_back(std::move(text));
  }
  void warn(int line, const Message& text) { warn(say("line {}: {}", line, text)); }

  void check_graph(const ListedGraph& graph) {
    if (graph.id >= count_of(graph_names) ||
        (graph.id == collnet_direct_id && node_.dialect() == GraphDialect::rccl)) {
      return warn(graph.line, fmt::format("the library has no graph {}, and skips it", graph.id));
    }
    if (checked_.contains(graph.id)) {
      refuse_line(graph.line, fmt::format("graph {} is given twice, and the second overwrites the "
                                          "first; remove one",
                                          graph.id));
    }
    check_channel_count(graph);
    CheckedGraph checked{graph.line};
    for (const ListedChannel& channel : graph.channels) {
      checked.channels.push_back({gpus_of(channel, graph.id)});
      if (!add_nets(channel, graph.id, checked.channels.back())) checked.nets_known = false;
    }
    if (graph.nchannels == 0) return;
    checked.channels.resize(graph.nchannels);
    const double speed = node_.networked() ? graph.speed_inter : graph.speed_intra;
    GraphRating rating{graph.id, graph_names.at(graph.id), graph.nchannels,
                       graph.nchannels * speed};
    if (graph.id <= tree_id) {
      check_pattern(graph);
      const int pattern =
          graph.id == ring_id ? ring_pattern : std::min<int>(graph.pattern, plain_tree);
      Demand demand = node_.demand(checked.channels, pattern);
      if (checked.nets_known) {
        rating.peak = demand.peak;
        check_rails(graph, checked.channels);
      }
      const bool within_peak = check_speed(graph, rating);
      if (budgets_ && checked.nets_known) {
        const Budgets::Rating own = budgets_->rate(checked.channels, pattern);
        demand.inter = node_.networked() ? own.inter : demand.inter;
        if (within_peak && !own.guessed) check_budgets(graph, speed, own.top_speed);
        if (graph.id == ring_id) check_entries(graph, checked.channels);
      }
      check_type(graph.line, "typeintra", graph.type_intra, demand.intra);
      check_type(graph.line, "typeinter", graph.type_inter, demand.inter);
    }
    report_.graphs.push_back(std::move(rating));
    checked_[graph.id] = std::move(checked);
  }

  void check_channel_count(const ListedGraph& graph) {
    const int listed = count_of(graph.channels);
    if (graph.nchannels == listed) return;
    const std::string mismatch = fmt::format("nchannels is {}, but the graph lists {}",
                                             graph.nchannels, counted(listed, "channel"));
    if (graph.nchannels > listed) refuse_line(graph.line, mismatch + "; make them equal");
    warn(graph.line, mismatch + ", so the rest are not used");
  }

  int gpu_of(const ListedGpu& listed, int line) {
    const auto by_dev = node_.gpu_with_dev(listed.dev);
    if (listed.rank && node_.networked()) {
      refuse_line(line,
                  "a rank overrides dev and fits only one node of the job; remove the rank "
                  "attributes");
    }
    if (listed.rank) {
      if (*listed.rank >= count_of(node_.gpus())) {
        refuse_line(
            line, fmt::format("the job has no rank {}; remove the rank attributes", *listed.rank));
      }
      const int by_rank = node_.gpus()[*listed.rank];
      if (by_dev != by_rank)
        warn("rank overrides a dev that differs; ranks are taken in GPU order");
      return by_rank;
    }
    if (by_dev) return *by_dev;
    refuse_line(line, say("no GPU of the job has dev {}{}; give the file's machine and "
                          "GPUs with {} and {}",
                          fmt::format("{:#x}", listed.dev),
                          listed.dev > 9 ? " (dev is always hexadecimal)" : "", Option::topology,
                          Option::gpus));
  }

  std::vector<int> gpus_of(const ListedChannel& channel, int id) {
    std::vector<int> gpus;
    for (const ListedGpu& listed : channel.gpus) {
      const int gpu = gpu_of(listed, channel.line);
      if (id == nvls_id && !gpus.empty()) continue;  // only the head counts
      if (has(gpus, gpu)) {
        refuse_line(channel.line, fmt::format("the channel repeats GPU {}; list each once", gpu));
      }
      gpus.push_back(gpu);
    }
    if (gpus.empty()) refuse_line(channel.line, "the channel has no GPU; list the job's GPUs");
    std::vector<int> omitted = node_.gpus();
    std::erase_if(omitted, [&](int gpu) { return has(gpus, gpu); });
    if (id != nvls_id && !omitted.empty()) {
      refuse_line(
          channel.line,
          say("the channel omits GPU {}; list every GPU, or give {} {} if the job has only those",
              range_list(omitted), Option::gpus, range_list(sorted_unique(gpus))));
    }
    return gpus;
  }

  // False if a net cannot be told from its number.
  bool add_nets(const ListedChannel& channel, int id, Ring& ring) {
    const int nets = count_of(channel.nets);
    if (nets > 2 || (node_.networked() && id <= tree_id && nets < 2)) {
      refuse_line(channel.line, fmt::format("the channel has {}, and a job of several nodes needs "
                                            "two; put one before the GPUs and one after",
                                            counted(nets, "<net> element")));
    }
    if (!node_.networked()) {
      if (nets > 0)
        warn(say("the file's nets are not used on one node; {} checks and rates them",
                 Option::nodes));
      return true;
    }
    std::vector<int> nics;
    for (const std::uint64_t dev : channel.nets) {
      const auto nic = node_.nic_with_dev(dev);
      if (nic && node_.topology().nics()[*nic].state != PortState::down) {
        nics.push_back(*nic);
      } else if (!nic && node_.may_have_net(dev)) {
        warn(say("net {} may not exist, so its graph is not rated; give {}",
                 fmt::format("{:#x}", dev), Option::nets));
      } else {
        refuse_line(channel.line, fmt::format("the node has no working net with dev {:#x}; use the "
                                              "numbers that NCCL_DEBUG=INFO prints, in hexadecimal",
                                              dev));
      }
    }
    if (count_of(nics) < 2) return false;
    ring.nic_in = nics.front();
    ring.nic_out = nics.back();
    return true;
  }

  void check_pattern(const ListedGraph& graph) {
    const bool is_tree = graph.pattern >= balanced_tree && graph.pattern <= plain_tree;
    if (graph.id == ring_id ? graph.pattern != ring_pattern : !is_tree) {
      warn(graph.line,
           fmt::format("pattern {} is not that of a {}; give {}", graph.pattern,
                       graph_names.at(graph.id), graph.id == ring_id ? "4" : "1, 2 or 3"));
    }
    if (graph.id == tree_id && graph.pattern != plain_tree && node_.networked() &&
        node_.gpus().size() == 1) {
      refuse_line(graph.line,
                  "this pattern joins nodes at a second GPU, and the node has one; give 3");
    }
    if (graph.id == tree_id && graph.pattern == plain_tree && budgets_ && node_.sm() < 90 &&
        node_.gpus().size() > 1) {
      warn(graph.line, "before Hopper NCCL uses tree pattern 1, and rates pattern 3 15% slower");
    }
  }

  void check_rails(const ListedGraph& graph, const std::vector<Ring>& channels) {
    Crossing crossing = crossing_of(channels);
    if (graph.crossnic == 1 && node_.networked())
      warn(graph.line, "crossnic is 1, so NCCL_CROSS_NIC=0 makes the library skip this graph");
    if (graph.crossnic != 2 || graph.id != ring_id || !budgets_)
      crossing = std::min(crossing, Crossing::free);
    if (keeps_rails(crossing, node_.nodes())) return;
    std::vector<std::string> changes;
    for (const Ring& channel : channels) {
      if (channel.nic_in == channel.nic_out) continue;
      const std::string change =
          fmt::format("{} to {}", printable(node_.topology().nics()[*channel.nic_out].name),
                      printable(node_.topology().nics()[*channel.nic_in].name));
      if (!has(changes, change)) changes.push_back(change);
    }
    warn(graph.line,
         fmt::format("the {}s change rail {}: {}", graph_names.at(graph.id),
                     crossing == Crossing::free
                         ? "at every hop between nodes"
                         : "from the last node to the first, as the number of nodes is odd",
                     join(changes, ", ")));
  }

  // NCCL's tuner weighs a file's speeds against those that its own search gives NVLS.
  void check_budgets(const ListedGraph& graph, double speed, double top_speed) {
    if (speed <= top_speed * speed_tolerance) return;
    warn(graph.line, fmt::format("each {} claims {} GB/s, and NCCL would give it at most {}, so it "
                                 "may be taken for faster than another algorithm that is",
                                 graph_names.at(graph.id), figure(speed), figure(top_speed)));
  }

  void check_entries(const ListedGraph& graph, const std::vector<Ring>& channels) {
    const auto keeps_ll128 = [&](int gpu, int nic) {
      return allows_ll128(node_.sm(), PathType::nvl, node_.net_route(gpu, nic, false).type);
    };
    for (const Ring& channel : channels) {
      if (!channel.nic_in || keeps_ll128(channel.gpus.front(), *channel.nic_in)) continue;
      const auto near = std::ranges::find_if(
          node_.gpus(), [&](int gpu) { return keeps_ll128(gpu, *channel.nic_in); });
      if (near == node_.gpus().end()) continue;
      return warn(
          graph.line,
          fmt::format("a ring enters by GPU {}, far from its NIC, which rules out the LL128 "
                      "protocol; GPU {} is near",
                      channel.gpus.front(), *near));
    }
  }

  // False if it has warned.
  bool check_speed(const ListedGraph& graph, const GraphRating& rating) {
    if (graph.speed_intra == 0 || rating.claimed == 0) {
      warn(graph.line,
           fmt::format("a speed of 0 keeps the library from using the {}s", rating.name));
    } else if (rating.peak && rating.claimed > *rating.peak * speed_tolerance) {
      warn(graph.line,
           fmt::format("the {}s claim {} GB/s, but a link is full at {}, which misleads "
                       "the library's choice of algorithm",
                       rating.name, figure(rating.claimed), figure(*rating.peak)));
    } else {
      return true;
    }
    return false;
  }

  void check_type(int line, std::string_view name, const std::string& text, PathType needed) {
    const auto type = path_type_named(text, node_.dialect());
    if (!type) {
      warn(line, fmt::format("{} is {}, which the library reads as LOC", name, in_quotes(text)));
      return;
    }
    // The libraries flatten some two-level switches, and GPU-to-NIC paths by C2C go by either name.
    const bool alike = (*type == PathType::pix && needed == PathType::pxb) ||
                       (*type == PathType::p2c && needed == PathType::phb);
    if (*type < needed && !alike) {
      warn(line,
           fmt::format("{} is {}, but a hop is {}, so the library may pick a protocol that is "
                       "not safe there",
                       name, keyword_of(*type), keyword_of(needed)));
    }
  }

  void match_rings_to_trees() {
    const auto ring = checked_.find(ring_id);
    const auto tree = checked_.find(tree_id);
    if (ring == checked_.end()) return warn("the file has no rings, so the library finds its own");
    std::vector<Ring>& rings = ring->second.channels;
    if (tree == checked_.end()) {
      return warn(
          "the file has no trees; if the library finds fewer than there are rings, NCCL "
          "drops rings and RCCL may fail, so add a graph 1 with as many channels");
    }
    const std::size_t trees = tree->second.channels.size();
    if (trees == rings.size()) return;
    const std::string counts =
        fmt::format("the file has {} and {}", counted(count_of(rings), "ring"),
                    counted(count_of(tree->second.channels), "tree"));
    if (trees < rings.size() && node_.dialect() == GraphDialect::rccl && !node_.networked()) {
      refuse_line(tree->second.line, counts + ", and RCCL needs a tree for each ring; add trees");
    }
    rings.resize(std::min(trees, rings.size()));
    warn(tree->second.line,
         fmt::format("{}, so the job uses only {} of each", counts, rings.size()));
  }

  void rate_used_rings() {
    const auto found = checked_.find(ring_id);
    if (found == checked_.end()) return;
    report_.rings = found->second.channels;
    if (!found->second.nets_known) return;
    std::vector<Ring> travelled = report_.rings;
    for (Ring& ring : travelled) {
      if (!ring.nic_out) continue;
      if (const auto relay = node_.relay_to(*ring.nic_out, ring.gpus.back()))
        ring.gpus.push_back(*relay);
    }
    RatedRings rated = rate_rings(node_.topology(), travelled);
    report_.ring_peak = rated.peak;
    report_.hop_class = rated.hop_class;
    report_.bottleneck = std::move(rated.bottleneck);
    for (auto& note : rated.notes) warn(std::move(note));
  }

  const Node& node_;
  std::optional<Budgets> budgets_;  // for NCCL
  GraphReport report_;
  std::map<int, CheckedGraph> checked_;  // by id
};

}  // namespace

void refuse_line(int line, const Message& problem) {
  throw InputError(say("line {}: {}", line, problem));
}

GraphReport rate_graphs(const Node& node, const std::vector<ListedGraph>& graphs) {
  return GraphChecker(node).check(graphs);
}

}  // namespace nccl_graph

std::string_view name_of(GraphDialect dialect) {
  return dialect == GraphDialect::nccl ? "nccl" : "rccl";
}

}  // namespace gputopo
