// Traffic from a pattern's name.

#include <fmt/format.h>

#include "base/collections.hpp"
#include "base/text.hpp"
#include "gputopo/error.hpp"
#include "gputopo/routing.hpp"

namespace gputopo {
namespace {

std::vector<int> pattern_gpus(std::string_view pattern, std::string_view form,
                              const std::vector<int>& gpus) {
  const auto colon = pattern.find(':');
  const auto pieces = split(colon == std::string_view::npos ? "" : pattern.substr(colon + 1), ',');
  std::vector<int> named;
  for (const auto piece : pieces) {
    if (const auto index = parse_int(piece)) named.push_back(*index);
  }
  if (named.size() != pieces.size() || named.size() != split(form, ',').size()) {
    throw InputError(fmt::format("the pattern {} is not of the form {}; give GPUs by index",
                                 in_quotes(pattern), form));
  }
  for (const int index : named) {
    if (has(gpus, index)) continue;
    throw InputError(fmt::format("the pattern {} names GPU {}, which takes no part; use one of {}",
                                 in_quotes(pattern), index, range_list(sorted_unique(gpus))));
  }
  return named;
}

}  // namespace

std::optional<Traffic> named_traffic(std::string_view pattern, const std::vector<int>& gpus) {
  const std::string name = lower(trim(pattern.substr(0, pattern.find(':'))));
  Traffic traffic;
  if (lower(trim(pattern)) == "all-to-all") {
    traffic.reserve(gpus.size() * gpus.size());
    for (const int from : gpus) {
      for (const int to : gpus) traffic.push_back({from, to});
    }
  } else if (name == "gather" || name == "scatter") {
    const int root = pattern_gpus(pattern, name + ":G", gpus).front();
    for (const int other : gpus)
      traffic.push_back(name == "gather" ? Demand{other, root} : Demand{root, other});
  } else if (name == "pair") {
    const auto ends = pattern_gpus(pattern, "pair:A,B", gpus);
    if (ends[0] == ends[1]) {
      throw InputError(
          fmt::format("the pattern {} names one GPU twice; give two", in_quotes(pattern)));
    }
    traffic.push_back({ends[0], ends[1]});
  } else {
    return std::nullopt;
  }
  std::erase_if(traffic, [](const Demand& demand) { return demand.from == demand.to; });
  return traffic;
}

}  // namespace gputopo
