#include "base/text.hpp"
#include "diagnose/cabling/survey.hpp"
#include "gputopo/network_check.hpp"

namespace gputopo {
namespace {

diagnose::Findings cabling_findings(const diagnose::Survey& survey) {
  diagnose::Findings findings(survey.cabling.name);
  const diagnose::Rule rule = findings.rule("network-cables");
  if (!survey.cabling.physical) {
    rule.else_unchecked("the source tells what is below each switch, and has no cables to check",
                        say("give {} the output of ibnetdiscover", Option::network));
    return findings;
  }
  if (survey.unlisted_switches > 0) {
    rule.else_unchecked(say("the text lacks the ports of {} of its {} switches, so what is absent "
                            "may only be cut off",
                            survey.unlisted_switches, survey.cabling.switches.size()),
                        "save the whole output of ibnetdiscover");
  }
  for (const auto check : {diagnose::check_cable_speeds, diagnose::check_host_rails,
                           diagnose::check_host_ports, diagnose::check_leaf_uplinks})
    check(survey, findings);
  return findings;
}

}  // namespace

std::vector<Finding> check_network(const Network& network) {
  return cabling_findings(diagnose::Survey(network)).take();
}

std::vector<Finding> check_network(const Network& network, const Network& older) {
  const diagnose::Survey survey(network);
  diagnose::Findings findings = cabling_findings(survey);
  check_network_changes(survey, diagnose::Survey(older), findings);
  return std::move(findings).take();
}

}  // namespace gputopo
