#include "diagnose/measured/troubles.hpp"

#include <fmt/format.h>

#include <array>

#include "model/result_troubles.hpp"
#include "util/text.hpp"

namespace gputopo::measured {
namespace {

struct TroubleRule {
  Trouble trouble;
  Status status;
  const char* id;
  const char* next_step;
};

constexpr std::array trouble_rules{
    TroubleRule{Trouble::wrong_data, Status::fail, "measured-wrong-bytes",
                "keep jobs off this node; 'gputopo measure' names the pair"},
    TroubleRule{Trouble::run_failed, Status::warn, "measured-error",
                "mend the cause and measure again"},
    TroubleRule{Trouble::unread, Status::unchecked, "measured-unread",
                "give the tool's whole output, with no line wrapped or cut"},
};

}  // namespace

std::vector<Finding> check_troubles(const Measurement& measurement) {
  std::vector<Finding> findings;
  for (const TroubleRule& rule : trouble_rules) {
    const auto tells = [&](const std::string& note) { return tells_of(rule.trouble, note); };
    const auto first = std::ranges::find_if(measurement.notes, tells);
    if (first == measurement.notes.end()) continue;
    const auto more = std::ranges::count_if(measurement.notes, tells) - 1;
    findings.push_back(
        {.id = rule.id,
         .status = rule.status,
         .message = printable(*first) + (more > 0 ? fmt::format(" (and {} more)", more) : ""),
         .next_step = rule.next_step});
  }
  return findings;
}

}  // namespace gputopo::measured
