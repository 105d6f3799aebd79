#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "gputopo/export.hpp"
#include "gputopo/network.hpp"
#include "model/part_tree.hpp"

/// Pictures of a machine or a network.
namespace gputopo {

/// One <svg> element with no id, style sheet or outside reference, so that a page can hold several.
std::string machine_svg(const Topology& topology);
Exported write_svg(const Topology& topology, const ExportOptions& options);
Exported write_dot(const Topology& topology, const ExportOptions& options);
Exported write_network_svg(const Network& network);
Exported write_network_dot(const Network& network);

/// The lines of a part's box, not yet escaped. The first is its name.
std::vector<std::string> part_caption(const Topology& topology, const PartTree& tree, PartId id);
/// Such as `31.5` or `2 × 25`.
std::string link_caption(const Link& link);
std::string_view part_colour(PartKind kind);
std::string_view link_colour(LinkKind kind);
/// In pixels. It goes by the square root, since rates span a factor of a thousand.
double line_width(double gbps);

}  // namespace gputopo
