#include "diagnose/findings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/collections.hpp"
#include "base/text.hpp"

namespace gputopo {
namespace diagnose {

Blame blame_gpu(int index) {
  return {fmt::format("gpu{}", index), fmt::format("GPU {}", index), {index}};
}

Blame blame_pair(std::string_view noun, int a, int b) {
  if (a > b) std::swap(a, b);
  return {fmt::format("{}{}-{}", noun, a, b), fmt::format("{} {}-{}", noun, a, b), {a, b}};
}

std::string as_key(std::string name) {
  std::ranges::replace_if(
      name, [](char letter) { return is_one_of(letter, " \t#,;:"); }, '_');
  return name;
}

std::string key_list(const std::vector<int>& numbers) {
  std::string key = range_list(numbers);
  std::ranges::replace(key, ',', '+');
  return key;
}

Rule Rule::for_many(std::string_view summary) const {
  Rule rule = *this;
  rule.summary_ = summary;
  return rule;
}

void Rule::add(Status status, Blame blamed, Message message, Message next_step) const {
  findings_->add({.id = std::string(id_) + (blamed.key.empty() ? "" : ":") + blamed.key,
                  .status = status,
                  .source = std::move(blamed.source),
                  .gpus = std::move(blamed.gpus),
                  .part = std::move(blamed.name),
                  .message = std::move(message),
                  .next_step = std::move(next_step),
                  .rule = std::string(id_),
                  .ranks = std::move(blamed.ranks),
                  .pairs = sorted_unique(std::move(blamed.pairs)),
                  .hosts = std::move(blamed.hosts),
                  .summary = std::string(summary_)});
}

bool Rule::is_silent() const {
  return std::ranges::count(findings_->all(), id_, &Finding::rule) == 0;
}

void Rule::else_pass(Message evidence) const {
  if (is_silent()) add(Status::pass, {}, std::move(evidence));
}

void Rule::else_unchecked(Message reason, Message next_step) const {
  if (is_silent()) add(Status::unchecked, {}, std::move(reason), std::move(next_step));
}

void Findings::add(Finding finding) {
  if (!finding.ranks.empty() || position_of_id_.try_emplace(finding.id, all_.size()).second) {
    if (finding.source.empty()) finding.source = source_;
    return all_.push_back(std::move(finding));
  }
  Finding& first = all_[position_of_id_.at(finding.id)];
  if (!contains(first.message, finding.message)) first.message += "; " + finding.message;
  append(first.gpus, finding.gpus);
  first.gpus = sorted_unique(std::move(first.gpus));
  append(first.pairs, finding.pairs);
  first.pairs = sorted_unique(std::move(first.pairs));
  for (const std::string& host : finding.hosts) add_once(first.hosts, host);
  if (finding.status > first.status) first.next_step = std::move(finding.next_step);
  first.status = std::max(first.status, finding.status);
}

}  // namespace diagnose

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
