#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gputopo/discover.hpp"
#include "gputopo/masks.hpp"
#include "gputopo/measurement.hpp"
#include "gputopo/topology.hpp"

/// Says whether a node is healthy, and names the faulty part.
namespace gputopo {

/// In rising order of concern. What could not be read is unchecked, and never a pass.
enum class Status { pass, unchecked, warn, fail };

std::string_view name_of(Status status);

struct Finding {
  /// The rule, and then the part where there is one: `pcie-width:gpu3`. It stays the same from run
  /// to run, so that a known finding can be waived.
  std::string id;
  Status status = Status::unchecked;
  std::string source;     ///< The node or file that it is about.
  std::vector<int> gpus;  ///< Only those that are blamed.
  std::string part;       ///< Such as `GPU 3` or `link 0-1`; empty for the whole node.
  Message message;        ///< The verdict with its evidence, or why it is unchecked.
  Message next_step;
  bool waived = false;
  std::string rule;        ///< The id without its part: `pcie-width`.
  std::vector<int> ranks;  ///< Those of a running job that are blamed.
  /// Where a fault lies between GPUs and with none of them alone: the pairs that showed it.
  std::vector<std::pair<int, int>> pairs;
  std::vector<std::string> hosts;  ///< Those of a network that are blamed.
  /// What text says of many such findings after their count: `leaves are short of uplinks`.
  std::string summary;
};

/// All that is known of one node.
struct NodeEvidence {
  std::string source;
  Topology topology;
  /// Holds what a topology lacks: each PCIe hop's state, ACS, the IOMMU, masks and NCCL settings.
  std::optional<Capture> capture;
};

/// Takes what load_topology takes, and keeps the answers of a capture. Throws InputError.
NodeEvidence load_node(const std::string& source, const LoadOptions& options = {});
/// The same for content in memory.
NodeEvidence parse_node(std::string_view content, const std::string& name = "text",
                        const LoadOptions& options = {});
/// This machine, under its host name. Throws Unavailable if its answers cannot be read.
NodeEvidence discover_node(const LoadOptions& options = {});

/// The rules of wiring and settings.
std::vector<Finding> check_node(const NodeEvidence& node);

/// How a node differs from a known good one, whatever the numbering.
std::vector<Finding> check_against(const NodeEvidence& node, const Topology& expected);

struct MeasuredCheck {
  std::optional<Topology> topology;  ///< By default the measurement's own, if it has one.
  std::optional<int> nodes;          ///< Of a collective's run, where its file does not say.
  bool compare_runs = true;          ///< False leaves its runs to check_hosts, beside others'.
};

/// Judges each figure against its route and its like, and blames the fewest parts.
std::vector<Finding> check_measurement(const Measurement& measurement,
                                       const MeasuredCheck& options = {});

/// Marks the findings that these ids name. A rule's id, such as `pcie-width`, names all its parts.
/// Gives the ids that name none.
std::vector<std::string> waive(std::vector<Finding>& findings, const std::vector<std::string>& ids);

/// Whether a finding fails and is not waived.
bool any_fails(const std::vector<Finding>& findings);

/// Nodes that are wired alike, whatever their host names, UUIDs and numbering.
struct NodeGroup {
  std::string description;
  std::vector<std::string> sources;
  bool odd = false;  ///< They lack parts, or are too few to be a kind of their own.
};

/// Checks nodes as they come, and then against each other. It keeps little of each.
class Fleet {
 public:
  /// With `expected`, each node is checked against it too.
  explicit Fleet(std::optional<Topology> expected = std::nullopt);
  Fleet(Fleet&& other) noexcept;
  Fleet& operator=(Fleet&& other) noexcept;
  ~Fleet();

  /// Runs check_node on it.
  void add(const NodeEvidence& node);
  /// Such a node fails.
  void add_unreadable(const std::string& source, const Message& reason);

  /// The largest first.
  std::vector<NodeGroup> groups() const;
  /// By node. Where there are several nodes, one pass for each stands for its rules that pass.
  std::vector<Finding> findings() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gputopo
