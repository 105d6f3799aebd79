#include <fmt/format.h>

#include <algorithm>

#include "base/markup.hpp"
#include "gputopo/check.hpp"
#include "render/findings.hpp"
#include "report/outputs.hpp"

namespace gputopo {
namespace {

std::vector<Finding> findings_of_input(const ReportInput& input) {
  std::vector<Finding> findings = check_measurement(input.measurement, {input.topology});
  const Topology* topology = topology_of(input);
  if (!topology) return findings;
  // A topology holds no settings, so the wiring's many unchecked rules would bury the rest.
  for (Finding& finding : check_node({topology->name(), *topology, std::nullopt})) {
    if (finding.status >= Status::warn) findings.push_back(std::move(finding));
  }
  return findings;
}

std::string finding_row(const Finding& finding, Spelling spelling) {
  return fmt::format(
      "<tr class=\"{0}\"><th scope=\"row\">{0}</th><td>{1}</td><td>{2}</td><td>{3}</td>"
      "<td><code>{4}</code></td></tr>\n",
      name_of(finding.status), escape_markup(finding.part),
      escape_markup(finding.message.worded(spelling)),
      escape_markup(finding.next_step.worded(spelling)), escape_markup(finding.id));
}

std::string findings_table(const std::string& caption, std::vector<Finding> findings,
                           Spelling spelling) {
  if (findings.empty()) return "";
  std::ranges::stable_sort(findings, std::greater{}, &Finding::status);
  std::string markup = fmt::format(
      "<table class=\"findings\">\n<caption>{}</caption>\n<tr><th>Status</th><th>Part</th>"
      "<th>Evidence</th><th>Next step</th><th>Id</th></tr>\n",
      escape_markup(caption));
  for (const Finding& finding : findings) markup += finding_row(finding, spelling);
  return markup + "</table>\n";
}

}  // namespace

PageSection findings_section(const Wording& wording) {
  PageSection section{.heading = "Findings"};
  for (const ReportInput& input : wording.inputs()) {
    const std::vector<Finding> findings = findings_of_input(input);
    section.markup += findings_table(wording.qualified(input, verdict_line(findings)), findings,
                                     wording.options().spelling);
  }
  return section;
}

PageSection findings_section(const HostVerdict& verdict, Spelling spelling) {
  return {"Findings", findings_table(verdict_line(verdict.findings), verdict.findings, spelling)};
}

}  // namespace gputopo
