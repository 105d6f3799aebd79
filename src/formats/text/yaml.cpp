// Takes the parser's events, since its own tree has no bound on memory.

#include "formats/text/yaml.hpp"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <set>
#include <sstream>
#include <utility>

#include "base/allowance.hpp"
#include "base/collections.hpp"
#include "base/message.hpp"
#include "base/text.hpp"

namespace gputopo {
namespace {

[[noreturn]] void refuse_yaml(const YAML::Mark& mark, std::string_view problem) {
  throw InputError(say("line {}: {}", mark.line + 1, printable(problem)));
}

class YamlEvents : public YAML::EventHandler {
 public:
  void OnDocumentStart(const YAML::Mark& mark) override {
    if (std::exchange(started_, true)) refuse_yaml(mark, "a second YAML document starts; give one");
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t /*anchor*/) override { put(mark, Json()); }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t /*anchor*/) override {
    refuse_yaml(mark, "YAML aliases are not followed; write the value out");
  }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                const std::string& value) override {
    put(mark, value);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/,
                       YAML::anchor_t /*anchor*/, YAML::EmitterStyle::value /*style*/) override {
    open(mark, Json::array());
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                  YAML::EmitterStyle::value /*style*/) override {
    open(mark, Json::object());
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

  Json document;

 private:
  struct Open {
    YAML::Mark mark;
    Json value;
    std::optional<std::string> key;
    std::set<std::string> keys;
  };

  void open(const YAML::Mark& mark, Json empty) {
    check_limit(count_of(open_) + 1, limits::nesting, "levels of nesting");
    open_.push_back({mark, std::move(empty)});
  }

  void close() {
    Open done = std::move(open_.back());
    open_.pop_back();
    put(done.mark, std::move(done.value));
  }

  void put(const YAML::Mark& mark, Json value) {
    values_.spend();
    if (open_.empty()) {
      document = std::move(value);
      return;
    }
    Open& parent = open_.back();
    if (parent.value.get<Json::Array>()) {
      parent.value.push(std::move(value));
    } else if (parent.key) {
      parent.value.add(std::move(*parent.key), std::move(value));
      parent.key.reset();
    } else if (const auto* key = value.get<std::string>()) {
      if (!parent.keys.insert(*key).second) refuse_yaml(mark, in_quotes(*key) + " is given twice");
      parent.key = *key;
    } else {
      refuse_yaml(mark, "a key must be text");
    }
  }

  std::vector<Open> open_;
  Allowance values_{limits::items, "YAML values"};
  bool started_ = false;
};

}  // namespace

Json parse_yaml(const std::string& text) {
  // The scanner may hold a token for each byte before it gives one event.
  check_limit(std::ssize(text), limits::file_bytes / 16, "bytes (4 MiB) of YAML");
  std::istringstream stream(text);
  YamlEvents events;
  try {
    for (YAML::Parser parser(stream); parser.HandleNextDocument(events);) continue;
  } catch (const YAML::Exception& error) {
    refuse_yaml(error.mark, "this is not YAML: " + error.msg);
  }
  return std::move(events.document);
}

}  // namespace gputopo
