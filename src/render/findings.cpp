#include "render/findings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <map>
#include <set>

#include "base/collections.hpp"
#include "base/hostlist.hpp"
#include "base/message.hpp"
#include "base/text.hpp"
#include "render/results.hpp"

namespace gputopo {
namespace {

constexpr std::array statuses_by_concern{Status::fail, Status::warn, Status::unchecked,
                                         Status::pass};
constexpr std::size_t most_sources_named = 4;
constexpr std::size_t most_fleet_entries = 12;
constexpr std::size_t most_like_findings = 4;
constexpr int most_parts_named = 16;

enum class Sources { one, few, fleet };

std::ptrdiff_t count_standing(const std::vector<Finding>& findings, Status status) {
  return std::ranges::count_if(
      findings, [&](const Finding& each) { return each.status == status && !each.waived; });
}

Status overall_status(const std::vector<Finding>& findings) {
  for (const Status status : statuses_by_concern) {
    if (count_standing(findings, status) > 0) return status;
  }
  return Status::unchecked;
}

std::string_view heading_of(Status status) {
  constexpr std::array<std::string_view, 4> headings{"PASS", "UNCHECKED", "WARN", "FAIL"};
  return headings.at(static_cast<std::size_t>(status));
}

std::size_t count_sources(const std::vector<Finding>& findings) {
  std::set<std::string_view> sources;
  for (const Finding& finding : findings) sources.insert(finding.source);
  return sources.size();
}

std::string some_sources(const std::vector<std::string>& sources, bool all) {
  if (all || sources.size() <= most_sources_named) return printable(join(sources, ", "));
  const std::vector<std::string> first(sources.begin(), sources.begin() + most_sources_named - 1);
  return fmt::format("{} and {} more", printable(join(first, ", ")), sources.size() - first.size());
}

struct SharedFinding {
  const Finding* finding = nullptr;
  std::vector<std::string> sources;
  std::vector<std::string> ids;
};

// The rarest first, since those are the odd nodes.
template <typename Wanted>
std::vector<SharedFinding> fold_findings(const std::vector<Finding>& findings, Wanted wanted) {
  std::vector<SharedFinding> folded;
  std::map<std::pair<std::string_view, std::string_view>, std::size_t> places;
  for (const Finding& finding : findings) {
    if (!wanted(finding)) continue;
    const auto [place, is_new] = places.try_emplace({finding.id, finding.message}, folded.size());
    if (is_new) folded.push_back({&finding, {}, {finding.id}});
    folded[place->second].sources.push_back(finding.source);
  }
  std::ranges::stable_sort(folded, {}, [](const auto& each) { return each.sources.size(); });
  return folded;
}

// Several rules may lack the same evidence, and say so in the same words.
std::vector<SharedFinding> with_ids_joined(const std::vector<SharedFinding>& entries) {
  std::vector<SharedFinding> joined;
  std::map<std::string_view, std::size_t> places;
  for (const SharedFinding& entry : entries) {
    const auto [place, is_new] = places.try_emplace(entry.finding->message, joined.size());
    SharedFinding* twin = is_new ? nullptr : &joined[place->second];
    if (twin && twin->sources == entry.sources &&
        twin->finding->next_step == entry.finding->next_step) {
      twin->ids.push_back(entry.finding->id);
    } else {
      joined.push_back(entry);
    }
  }
  return joined;
}

std::string format_entries(const std::vector<SharedFinding>& by_id, std::string_view heading,
                           Sources scope, bool all, Spelling spelling) {
  const std::vector<SharedFinding> entries = with_ids_joined(by_id);
  const std::size_t shown = scope == Sources::fleet && !all
                                ? std::min(entries.size(), most_fleet_entries)
                                : entries.size();
  std::string text = entries.empty() ? "" : "\n";
  for (std::size_t i = 0; i < shown; ++i) {
    const Finding& finding = *entries[i].finding;
    text += fmt::format("{:<10} {} [{}]\n", heading, printable(finding.message.worded(spelling)),
                        printable(join(entries[i].ids, ", ")));
    if (scope != Sources::one)
      text += fmt::format("{:11}On: {}\n", "", some_sources(entries[i].sources, all));
    if (!finding.next_step.empty() &&
        (all || (finding.status >= Status::warn && !finding.waived))) {
      text += fmt::format("{:11}Next: {}\n", "", printable(finding.next_step.worded(spelling)));
    }
  }
  if (shown < entries.size()) {
    text += fmt::format("{:<10} and {} more; {} lists them\n", heading, entries.size() - shown,
                        spelling({Option::all}));
  }
  return text;
}

Finding summary_of(const std::vector<const Finding*>& like) {
  std::vector<std::string> parts;
  for (const Finding* finding : like) parts.push_back(finding->part);
  Finding summary = *like.front();
  summary.id = summary.rule;
  summary.message = say("{} {}: {}. For example, {}; {} lists them", like.size(), summary.summary,
                        some_names(parts, most_parts_named), summary.message, Option::all);
  return summary;
}

// Many findings with one summary become one, in the place of the first.
std::vector<Finding> with_like_summarised(const std::vector<Finding>& findings) {
  const auto key = [](const Finding& each) {
    return std::tie(each.summary, each.rule, each.source, each.status, each.waived);
  };
  std::map<decltype(key(findings[0])), std::vector<const Finding*>> groups;
  for (const Finding& finding : findings) groups[key(finding)].push_back(&finding);
  std::vector<Finding> fewer;
  for (const Finding& finding : findings) {
    const auto& like = groups.at(key(finding));
    if (finding.summary.empty() || like.size() <= most_like_findings) {
      fewer.push_back(finding);
    } else if (like.front() == &finding) {
      fewer.push_back(summary_of(like));
    }
  }
  return fewer;
}

std::string verdicts_by_source(const std::vector<Finding>& findings) {
  std::vector<std::vector<Finding>> by_source;
  for (const Finding& finding : findings) {
    const auto own = std::ranges::find(by_source, finding.source,
                                       [](const auto& group) { return group.front().source; });
    (own == by_source.end() ? by_source.emplace_back() : *own).push_back(finding);
  }
  std::string text;
  for (const auto& own : by_source) text += "  " + verdict_line(own) + "\n";
  return text;
}

// The gap whose reason is worth its room: the first of the source that has the fewest. A saved node
// lacks evidence for many rules, which would bury the few gaps of its results.
const Finding* leading_gap(const std::vector<const Finding*>& gaps, bool nothing_judged) {
  constexpr int few = 4;
  std::map<std::string_view, int> counts;
  for (const Finding* gap : gaps) ++counts[gap->source];
  // Input that was not read may be the cause of the other gaps.
  const Finding* lead = *std::ranges::min_element(gaps, {}, [&](const Finding* gap) {
    return std::pair(counts[gap->source], gap->rule != "measured-unread");
  });
  return nothing_judged || counts[lead->source] <= few ? lead : nullptr;
}

// All that is unchecked in one line: a reason at most, and the rules of the rest.
std::string format_gaps(const std::vector<Finding>& findings, Sources scope, Spelling spelling) {
  std::vector<const Finding*> gaps;
  for (const Finding& finding : findings) {
    if (finding.status == Status::unchecked && !finding.waived) gaps.push_back(&finding);
  }
  if (gaps.empty()) return "";
  const bool nothing_judged = gaps.size() == findings.size();
  const Finding* lead = leading_gap(gaps, nothing_judged);
  std::vector<std::string> clauses, other_rules;
  if (lead) {
    clauses.push_back(fmt::format("{}{} [{}]{}", nothing_judged ? "nothing could be judged: " : "",
                                  lead->message.worded(spelling), lead->id,
                                  scope == Sources::one ? "" : " on " + lead->source));
    if (nothing_judged && !lead->next_step.empty())
      clauses.push_back(lead->next_step.worded(spelling));
  }
  for (const Finding* gap : gaps) {
    if (gap != lead && !has(other_rules, gap->rule)) other_rules.push_back(gap->rule);
  }
  if (!other_rules.empty()) {
    clauses.push_back(fmt::format("{}{}; {} says why", lead ? "others: " : "",
                                  join(other_rules, ", "), spelling({Option::all})));
  }
  return fmt::format("\n{:<10} {}\n", heading_of(Status::unchecked),
                     printable(join(clauses, "; ")));
}

std::string format_groups(const std::vector<NodeGroup>& groups, bool all, Spelling spelling) {
  if (groups.empty()) return "";
  const std::size_t shown = all ? groups.size() : std::min(groups.size(), most_fleet_entries);
  std::string text = "\n" + counted(std::ssize(groups), "group") + ":\n";
  for (std::size_t i = 0; i < shown; ++i) {
    const NodeGroup& group = groups[i];
    text += fmt::format("  {} with {}: {}\n",
                        counted(std::ssize(group.sources), group.odd ? "odd node" : "node"),
                        printable(group.description), some_sources(group.sources, all));
  }
  if (shown < groups.size()) {
    text += fmt::format("  and {} more; {} lists them\n", groups.size() - shown,
                        spelling({Option::all}));
  }
  return text;
}

std::string prometheus_label(std::string_view value) {
  std::string escaped;
  for (const char letter : printable(value)) {
    if (letter == '\\' || letter == '"') escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

std::string gauge_heading(std::string_view name, std::string_view help) {
  return fmt::format("# HELP {0} {1}\n# TYPE {0} gauge\n", name, help);
}

std::string gauge(std::string_view name, std::string_view help, std::int64_t value) {
  return gauge_heading(name, help) + fmt::format("{} {}\n", name, value);
}

}  // namespace

std::string verdict_line(const std::vector<Finding>& findings) {
  std::vector<std::string> counts;
  const auto add = [&](std::ptrdiff_t count, std::string_view word) {
    if (count > 0) counts.push_back(fmt::format("{} {}", count, word));
  };
  const auto warnings = count_standing(findings, Status::warn);
  add(count_standing(findings, Status::fail), "failed");
  add(warnings, warnings == 1 ? "warning" : "warnings");
  add(count_standing(findings, Status::unchecked), "unchecked");
  add(std::ranges::count(findings, true, &Finding::waived), "waived");
  add(count_standing(findings, Status::pass), "passed");
  if (counts.empty()) return "UNCHECKED: there is nothing to check";
  const Status status = overall_status(findings);
  const std::size_t sources = count_sources(findings);
  // Some rule is unchecked on nearly every saved file, which is neither a pass nor a fault.
  const bool partly = status == Status::unchecked && count_standing(findings, Status::pass) > 0;
  return fmt::format(
      "{}: {}: {}", partly ? "NO FAULT FOUND" : heading_of(status),
      sources == 1 ? printable(findings[0].source) : fmt::format("{} sources", sources),
      join(counts, ", "));
}

std::string format_findings(const std::vector<Finding>& findings,
                            const std::vector<NodeGroup>& groups, bool all, Spelling spelling) {
  const std::size_t sources = count_sources(findings);
  std::string text = verdict_line(findings) + "\n";
  // A node and its results are no fleet, and the reader wants to know how each of them fared.
  const Sources scope = sources <= 1                                      ? Sources::one
                        : groups.empty() && sources <= most_sources_named ? Sources::few
                                                                          : Sources::fleet;
  if (scope == Sources::few) text += verdicts_by_source(findings);
  const bool summarise = !all && std::ranges::any_of(findings, [](const Finding& each) {
    return !each.summary.empty();
  });
  const auto summarised = summarise ? with_like_summarised(findings) : std::vector<Finding>();
  const std::vector<Finding>& shown = summarise ? summarised : findings;
  for (const Status status : statuses_by_concern) {
    if (status == Status::pass && !all) continue;
    const auto wanted = [&](const Finding& each) { return each.status == status && !each.waived; };
    text += status == Status::unchecked && !all
                ? format_gaps(findings, scope, spelling)
                : format_entries(fold_findings(shown, wanted), heading_of(status), scope, all,
                                 spelling);
  }
  const auto waived = fold_findings(shown, [](const Finding& each) { return each.waived; });
  return text + format_entries(waived, "WAIVED", scope, all, spelling) +
         format_groups(groups, all, spelling);
}

Json to_json(const std::vector<Finding>& findings) {
  Json items = Json::array();
  for (const Finding& finding : findings) {
    items.push(Json::object({{"id", finding.id},
                             {"status", name_of(finding.status)},
                             {"source", finding.source},
                             {"gpus", finding.gpus},
                             {"hosts", finding.hosts},
                             {"part", Json::text_or_null(finding.part)},
                             {"message", finding.message},
                             {"next_step", finding.next_step.empty() ? Json() : finding.next_step},
                             {"waived", finding.waived}}));
  }
  Json result = result_object();
  result.add("status", name_of(overall_status(findings))).add("findings", std::move(items));
  return result;
}

Json to_json(const std::vector<NodeGroup>& groups) {
  Json items = Json::array();
  for (const NodeGroup& group : groups) {
    items.push(Json::object(
        {{"description", group.description}, {"odd", group.odd}, {"sources", group.sources}}));
  }
  return items;
}

std::string prometheus_status(bool finished, std::optional<bool> failed) {
  std::string text;
  if (failed)
    text += gauge("gputopo_check_failed", "1 if a finding fails, or the check itself.", *failed);
  // The textfile collector refuses samples that carry a time, so the time is a sample.
  return text + gauge("gputopo_check_finished", "1 if the check came to a verdict.", finished) +
         gauge("gputopo_check_timestamp_seconds", "When this was written.", std::time(nullptr));
}

std::string prometheus_text(const std::vector<Finding>& findings) {
  std::string text = prometheus_status(true, any_fails(findings));
  text += gauge_heading("gputopo_check_findings", "Findings that are not waived, by status.");
  for (const Status status : statuses_by_concern) {
    text += fmt::format("gputopo_check_findings{{status=\"{}\"}} {}\n", name_of(status),
                        count_standing(findings, status));
  }
  // A scrape that repeats a set of labels is refused, so equal ones are counted.
  std::map<std::string, int> series;
  for (const Finding& finding : findings) {
    // To Prometheus an empty label is an absent one.
    const std::string hosts =
        finding.hosts.empty()
            ? ""
            : fmt::format(R"(hosts="{}",)", prometheus_label(join(finding.hosts, ",")));
    ++series[fmt::format(R"(source="{}",id="{}",status="{}",gpus="{}",{}waived="{}")",
                         prometheus_label(finding.source), prometheus_label(finding.id),
                         name_of(finding.status), comma_list(finding.gpus), hosts, finding.waived)];
  }
  text += gauge_heading("gputopo_check_finding", "Findings with these labels.");
  for (const auto& [labels, count] : series) {
    text += fmt::format("gputopo_check_finding{{{}}} {}\n", labels, count);
  }
  return text;
}

}  // namespace gputopo
