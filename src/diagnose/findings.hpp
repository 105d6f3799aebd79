#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/message.hpp"
#include "gputopo/check.hpp"

/// How every rule reports, whatever it looks at. docs/check-rules.md lists the rules.
namespace gputopo::diagnose {

/// What a finding blames. The default is the whole of what is checked.
struct Blame {
  std::string key;   ///< The end of the finding's id: `gpu3`.
  std::string name;  ///< `GPU 3`
  std::vector<int> gpus;
  std::vector<int> ranks;
  std::string source;  ///< Where it is not the collector's.
  std::vector<std::pair<int, int>> pairs;
  std::vector<std::string> hosts;
};

Blame blame_gpu(int index);
/// `noun` is `link` or `pair`.
Blame blame_pair(std::string_view noun, int a, int b);
/// An id must survive a shell, and a file of waivers in which `#` starts a comment.
std::string as_key(std::string name);
/// `0-3+6`, since commas part the ids in a list.
std::string key_list(const std::vector<int>& numbers);

class Findings;

/// Where one rule's findings go. It is cheap to copy.
class Rule {
 public:
  Rule(Findings& findings, std::string_view id) : findings_(&findings), id_(id) {}

  /// The same rule, whose findings have this summary. It must outlive the result.
  Rule for_many(std::string_view summary) const;

  void add(Status status, Blame blamed, Message message, Message next_step = {}) const;
  bool is_silent() const;
  /// These two blame nothing, and speak only if the rule is silent so far.
  void else_pass(Message evidence) const;
  void else_unchecked(Message reason, Message next_step = {}) const;

 private:
  Findings* findings_;
  std::string_view id_;
  std::string_view summary_;
};

/// Collects the findings about one source, in the order in which they come.
class Findings {
 public:
  explicit Findings(std::string source = {}) : source_(std::move(source)) {}

  Rule rule(std::string_view id) { return {*this, id}; }
  /// One that repeats an id joins the first, which gains its evidence and blame, and its status and
  /// next step if it is graver. An id does not name ranks, so findings that blame ranks never join.
  void add(Finding finding);

  const std::vector<Finding>& all() const { return all_; }
  std::vector<Finding> take() && { return std::move(all_); }

 private:
  std::string source_;
  std::vector<Finding> all_;
  std::map<std::string, std::size_t> position_of_id_;
};

}  // namespace gputopo::diagnose
