#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "gputopo/message.hpp"

namespace gputopo {

/// A JSON value whose members keep their order. It keeps the parser's heavy header in one file.
class Json {
 public:
  using Array = std::vector<Json>;
  using Member = std::pair<std::string, Json>;
  using Object = std::vector<Member>;
  /// A list too long to hold as values. `append` writes the item at a position as a line of JSON.
  struct Rows {
    std::size_t count = 0;
    std::function<void(std::string& text, std::size_t position)> append;
  };
  using Sink = std::function<void(std::string_view text)>;

  Json();
  Json(const Json& other);
  Json(Json&& other) noexcept;
  Json& operator=(const Json& other);
  Json& operator=(Json&& other) noexcept;
  ~Json();

  Json(bool value);
  Json(std::int64_t value);
  Json(double value);
  Json(std::string value);
  Json(Message text);
  Json(Array items);
  Json(Object members);
  Json(Rows rows);
  Json(std::nullopt_t /*unknown*/) : Json() {}
  Json(std::string_view value) : Json(std::string(value)) {}
  Json(const char* value) : Json(std::string(value)) {}
  template <std::integral Number>
  Json(Number value) : Json(static_cast<std::int64_t>(value)) {}
  template <typename Value>
  Json(const std::optional<Value>& value) : Json(value ? Json(*value) : Json()) {}
  template <typename Value>
  Json(const std::vector<Value>& items) : Json(Array(items.begin(), items.end())) {}

  static Json object(Object members = {}) { return {std::move(members)}; }
  static Json array() { return {Array{}}; }
  /// Null for empty text, which stands for unknown in the model.
  static Json text_or_null(std::string text);

  /// Throws InputError with the line, also past the nesting limit.
  static Json parse(std::string_view text);
  /// Indented, with short values on one line, and a final line end.
  std::string dump(Spelling spelling = as_argument) const;
  /// The same text, in pieces.
  void dump_to(const Sink& sink, Spelling spelling) const;

  /// Appends to an object or an array.
  Json& add(std::string key, Json value);
  Json& push(Json item);

  template <typename Value>
  const Value* get() const {
    return std::get_if<Value>(&value_);
  }
  bool is_null() const { return value_.index() == 0; }

 private:
  std::variant<std::monostate, bool, std::int64_t, double, std::string, Array, Object, Message,
               Rows>
      value_;
};

/// A place in a parsed document. Reading it as the wrong type throws an InputError that names it.
class JsonField {
 public:
  explicit JsonField(const Json& document) : JsonField(&document, &document) {}

  /// A member, which may be absent.
  JsonField operator[](std::string_view key) const;
  /// False if absent or null.
  explicit operator bool() const { return value_ && !value_->is_null(); }
  JsonField or_else(const JsonField& fallback) const { return *this ? *this : fallback; }
  bool is_text() const { return value_ && value_->get<std::string>(); }
  bool is_array() const { return value_ && value_->get<Json::Array>(); }
  bool is_object() const { return value_ && value_->get<Json::Object>(); }

  const std::string& text() const;
  double number() const;
  std::int64_t wide_integer() const;
  int integer() const;
  /// These give nothing, false or an empty result where the field is absent.
  std::string text_or_empty() const { return *this ? text() : ""; }
  std::optional<int> optional_integer() const;
  bool flag() const;
  std::vector<JsonField> items() const;
  std::vector<std::string> keys() const;
  /// Prefer this to looking up each of keys(), which takes quadratic time.
  std::vector<std::pair<std::string_view, JsonField>> members() const;
  /// The values at and below this place, with long texts counted by their size.
  std::int64_t weight() const;

  /// The enumerator, from 0 to `last`, whose name_of is this text.
  template <typename Enum>
  Enum choice(Enum last) const {
    std::vector<std::string> names;
    for (int i = 0; i <= static_cast<int>(last); ++i) names.emplace_back(name_of(Enum(i)));
    return Enum(position_among(names));
  }

  /// Refuses other members, so that a typing slip does not pass in silence.
  void allow_only(const std::vector<std::string_view>& known) const;
  [[noreturn]] void fail(std::string_view problem) const;

 private:
  JsonField(const Json* document, const Json* value)
      : document_(document), nearest_(value), value_(value) {}
  [[noreturn]] void fail_type(std::string_view wanted) const;
  int position_among(const std::vector<std::string>& names) const;

  // The place is spelt out only on failure, by a search from the top.
  const Json* document_;
  const Json* nearest_;  // the value, or the last one on the way to an absent member
  const Json* value_;
  std::string absent_;  // the keys from there on, each after a dot
};

/// Checks the `format` and `version` members of one of our own files.
void check_format_version(const JsonField& document, std::string_view format, int newest);

}  // namespace gputopo
