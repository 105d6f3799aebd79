#include <algorithm>
#include <array>

#include "gputopo/check.hpp"

namespace gputopo {

std::string_view name_of(Status status) {
  constexpr std::array<std::string_view, 4> names{"pass", "unchecked", "warn", "fail"};
  return names.at(static_cast<std::size_t>(status));
}

std::vector<std::string> waive(std::vector<Finding>& findings,
                               const std::vector<std::string>& ids) {
  std::vector<std::string> unmatched;
  for (const std::string& id : ids) {
    const std::string with_part = id + ':';
    bool matched = false;
    for (Finding& finding : findings) {
      if (finding.id != id && !finding.id.starts_with(with_part)) continue;
      matched = true;
      finding.waived = finding.status != Status::pass;
    }
    if (!matched) unmatched.push_back(id);
  }
  return unmatched;
}

bool any_fails(const std::vector<Finding>& findings) {
  return std::ranges::any_of(
      findings, [](const Finding& each) { return each.status == Status::fail && !each.waived; });
}

}  // namespace gputopo
