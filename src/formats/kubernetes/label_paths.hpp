#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "gputopo/message.hpp"

namespace gputopo {

using NodeLabels = std::map<std::string_view, std::string_view>;

/// A node's label at each level, from the widest. One that it lacks is empty.
using LabelPath = std::vector<std::string_view>;

/// By node, and all of one length. They are from the family of labels that most nodes have.
std::vector<LabelPath> label_paths(const std::vector<NodeLabels>& nodes, Messages& notes);

bool is_labelled(const LabelPath& path);

}  // namespace gputopo
