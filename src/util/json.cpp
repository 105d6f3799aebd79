#include "util/json.hpp"

#include <fmt/format.h>

#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "gputopo/error.hpp"
#include "gputopo/limits.hpp"
#include "util/collections.hpp"
#include "util/files.hpp"
#include "util/text.hpp"

namespace gputopo {
namespace {

// Builds a Json from the parser's events.
class Builder : public nlohmann::json::json_sax_t {
 public:
  explicit Builder(std::string_view text) : text_(text) {}
  Json take() { return std::move(result_); }

  bool null() override { return put({}); }
  bool boolean(bool value) override { return put(value); }
  bool number_integer(std::int64_t value) override { return put(value); }
  bool number_unsigned(std::uint64_t value) override {
    const bool fits = value <= std::numeric_limits<std::int64_t>::max();
    return put(fits ? Json(value) : Json(static_cast<double>(value)));
  }
  bool number_float(double value, const std::string& /*text*/) override { return put(value); }
  bool string(std::string& value) override { return put(std::move(value)); }
  bool binary(nlohmann::json::binary_t& /*value*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return open(Json::object()); }
  bool start_array(std::size_t /*size*/) override { return open(Json::array()); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }
  bool key(std::string& name) override {
    open_.back().first = std::move(name);
    return true;
  }
  bool parse_error(std::size_t offset, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    std::string_view reason = error.what();
    reason.remove_prefix(contains(reason, " - ") ? reason.find(" - ") + 3 : reason.find(']') + 2);
    throw InputError(
        fmt::format("line {}: the JSON is broken or cut short ({}); save it again whole",
                    line_at(text_, offset - 1), printable(reason.substr(0, 100))));
  }

 private:
  bool put(Json value) {
    if (open_.empty()) {
      result_ = std::move(value);
    } else if (auto& [key, container] = open_.back(); container.get<Json::Array>()) {
      container.push(std::move(value));
    } else {
      container.add(std::move(key), std::move(value));
    }
    return true;
  }
  bool open(Json container) {
    if (count_of(open_) >= limits::nesting) {
      throw InputError(fmt::format("JSON nested deeper than the limit of {}", limits::nesting));
    }
    open_.emplace_back("", std::move(container));
    return true;
  }
  bool close() {
    Json finished = std::move(open_.back().second);
    open_.pop_back();
    return put(std::move(finished));
  }

  std::string_view text_;
  std::vector<Json::Member> open_;  // each with the key of the member being read
  Json result_;
};

std::string dump_text(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

std::string dump_value(const Json& value, int depth) {
  if (const auto* flag = value.get<bool>()) return *flag ? "true" : "false";
  if (const auto* whole = value.get<std::int64_t>()) return std::to_string(*whole);
  if (const auto* real = value.get<double>()) {
    return std::isfinite(*real) ? fmt::format("{}", *real) : "null";
  }
  if (const auto* text = value.get<std::string>()) return dump_text(*text);
  if (value.is_null()) return "null";
  const auto* items = value.get<Json::Array>();
  std::vector<std::string> pieces;
  if (items) {
    for (const Json& item : *items) pieces.push_back(dump_value(item, depth + 1));
  } else {
    for (const auto& [key, member] : *value.get<Json::Object>()) {
      pieces.push_back(dump_text(key) + ": " + dump_value(member, depth + 1));
    }
  }
  const std::string line = join(pieces, ", ");
  const bool plain_row = items && std::ranges::none_of(*items, [](const Json& item) {
                           return item.get<Json::Array>() || item.get<Json::Object>() ||
                                  (item.get<std::string>() && item.get<std::string>()->size() > 24);
                         });
  const std::string opening = items ? "[" : "{";
  const std::string closing = items ? "]" : "}";
  if (plain_row || (depth > 0 && line.size() < 120)) return opening + line + closing;
  const std::string indent = "\n" + std::string(2 * depth, ' ');
  return opening + indent + "  " + join(pieces, "," + indent + "  ") + indent + closing;
}

}  // namespace

Json::Json() = default;
Json::Json(const Json& other) = default;
Json::Json(Json&& other) noexcept = default;
Json& Json::operator=(const Json& other) = default;
Json& Json::operator=(Json&& other) noexcept = default;
Json::~Json() = default;
Json::Json(bool value) : value_(value) {}
Json::Json(std::int64_t value) : value_(value) {}
Json::Json(double value) : value_(value) {}
Json::Json(std::string value) : value_(std::move(value)) {}
Json::Json(Array items) : value_(std::move(items)) {}
Json::Json(Object members) : value_(std::move(members)) {}

Json Json::text_or_null(std::string text) { return text.empty() ? Json() : Json(std::move(text)); }

Json Json::parse(std::string_view text) {
  Builder builder(text);
  nlohmann::json::sax_parse(text, &builder);
  return builder.take();
}

std::string Json::dump() const { return dump_value(*this, 0) + "\n"; }

Json& Json::add(std::string key, Json value) {
  std::get<Object>(value_).emplace_back(std::move(key), std::move(value));
  return *this;
}

Json& Json::push(Json item) {
  std::get<Array>(value_).push_back(std::move(item));
  return *this;
}

}  // namespace gputopo
