#include <fmt/format.h>

#include <limits>

#include "gputopo/error.hpp"
#include "util/collections.hpp"
#include "util/json.hpp"
#include "util/text.hpp"

namespace gputopo {

JsonField JsonField::operator[](std::string_view key) const {
  std::string path = path_.empty() ? std::string(key) : fmt::format("{}.{}", path_, key);
  if (!*this) return {nullptr, std::move(path)};
  if (!is_object()) fail_type("an object");
  for (const auto& [name, member] : *value_->get<Json::Object>()) {
    if (name == key) return {&member, std::move(path)};
  }
  return {nullptr, std::move(path)};
}

const std::string& JsonField::text() const {
  if (!is_text()) fail_type("text in quotes");
  return *value_->get<std::string>();
}

double JsonField::number() const {
  if (value_ && value_->get<double>()) return *value_->get<double>();
  if (!value_ || !value_->get<std::int64_t>()) fail_type("a number");
  return static_cast<double>(*value_->get<std::int64_t>());
}

std::int64_t JsonField::wide_integer() const {
  if (!value_ || !value_->get<std::int64_t>()) fail_type("a whole number");
  return *value_->get<std::int64_t>();
}

int JsonField::integer() const {
  const std::int64_t value = wide_integer();
  if (!std::in_range<int>(value)) fail("is out of range");
  return static_cast<int>(value);
}

std::optional<int> JsonField::optional_integer() const {
  return *this ? std::optional(integer()) : std::nullopt;
}

bool JsonField::flag() const {
  if (!*this) return false;
  if (!value_->get<bool>()) fail_type("true or false");
  return *value_->get<bool>();
}

std::vector<JsonField> JsonField::items() const {
  std::vector<JsonField> result;
  if (!*this) return result;
  if (!is_array()) fail_type("a list in [ ]");
  for (const Json& item : *value_->get<Json::Array>()) {
    result.push_back({&item, fmt::format("{}[{}]", path_, result.size())});
  }
  return result;
}

std::vector<std::string> JsonField::keys() const {
  std::vector<std::string> result;
  if (!*this) return result;
  if (!is_object()) fail_type("an object");
  for (const auto& member : *value_->get<Json::Object>()) result.push_back(member.first);
  return result;
}

void JsonField::allow_only(const std::vector<std::string>& known) const {
  std::vector<std::string> seen;
  for (const auto& key : keys()) {
    if (has(seen, key)) fail(fmt::format("has {} twice; keep one", in_quotes(key)));
    seen.push_back(key);
    if (has(known, key)) continue;
    const auto meant = closest_word(key, known);
    fail(fmt::format("has the unknown key {}; {}", in_quotes(key),
                     meant ? "did you mean '" + *meant + "'?" : "use " + join(known, ", ")));
  }
}

void JsonField::fail(std::string_view problem) const {
  throw InputError(fmt::format("{} {}", path_.empty() ? "the file" : printable(path_), problem));
}

void JsonField::fail_type(std::string_view wanted) const {
  fail(fmt::format("{} {}", *this ? "must be" : "is missing; give", wanted));
}

int JsonField::position_among(const std::vector<std::string>& names) const {
  const auto found = std::ranges::find(names, lower(text()));
  if (found == names.end())
    fail(fmt::format("is {}; use {}", in_quotes(text()), join(names, ", ")));
  return static_cast<int>(found - names.begin());
}

void check_format_version(const JsonField& document, std::string_view format, int newest) {
  if (document["format"].text() != format)
    document["format"].fail(fmt::format("must be {}", format));
  const int version = document["version"].integer();
  if (version < 1) document["version"].fail("must be 1 or more");
  if (version > newest) {
    throw InputError(fmt::format(
        "this is version {} of the {} format, and this gputopo reads up to {}; use a newer gputopo",
        version, format, newest));
  }
}

}  // namespace gputopo
