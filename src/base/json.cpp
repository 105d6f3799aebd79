#include "base/json.hpp"

#include <fmt/format.h>

#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/allowance.hpp"
#include "base/collections.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace gputopo {
namespace {

// Builds a Json from the parser's events.
class Builder final : public nlohmann::json::json_sax_t {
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
  bool string(std::string& value) override { return put(value); }
  bool binary(nlohmann::json::binary_t& /*value*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return open(true); }
  bool start_array(std::size_t /*size*/) override { return open(false); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }
  bool key(std::string& name) override {
    check_room(open_[depth_ - 1].members);
    open_[depth_ - 1].members.emplace_back(name, Json());
    return true;
  }
  bool parse_error(std::size_t offset, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    std::string_view reason = error.what();
    reason.remove_prefix(contains(reason, " - ") ? reason.find(" - ") + 3 : reason.find(']') + 2);
    reason = reason.substr(0, std::min<std::size_t>(reason.find("; last read"), 100));
    const std::string_view before = trim(text_.substr(0, offset - 1));
    const char letter = offset <= text_.size() ? text_[offset - 1] : '\0';
    std::string_view mend = offset > text_.size() ? "save it again whole" : "mend it there";
    if (letter == '/' || letter == '#') mend = "remove the comment, since JSON has none";
    if (before.ends_with(',') && (letter == ']' || letter == '}')) mend = "remove the last comma";
    if ((letter == '{' || letter == '[') && (before.ends_with('}') || before.ends_with(']'))) {
      mend = "give one document a file, or add the comma";
    }
    throw InputError(fmt::format("line {}: the JSON is broken or cut short ({}); {}",
                                 line_at(text_, offset - 1), printable(reason), mend));
  }

 private:
  // The items gather here, and then move to a vector of just their size.
  struct Container {
    bool is_object = false;
    Json::Array items;
    Json::Object members;
  };

  template <typename Item>
  static void check_room(const std::vector<Item>& gathered) {
    check_limit(count_of(gathered) + 1, limits::items, "items in one JSON list or object");
  }

  template <typename Item>
  static Json take_all(std::vector<Item>& gathered) {
    std::vector<Item> items(std::make_move_iterator(gathered.begin()),
                            std::make_move_iterator(gathered.end()));
    gathered.clear();
    if (gathered.capacity() > 1024) gathered.shrink_to_fit();
    return items;
  }

  bool put(Json value) {
    values_.spend();
    if (depth_ == 0) {
      result_ = std::move(value);
      return true;
    }
    Container& inner = open_[depth_ - 1];
    if (inner.is_object) {
      inner.members.back().second = std::move(value);
    } else {
      check_room(inner.items);
      inner.items.push_back(std::move(value));
    }
    return true;
  }
  bool open(bool is_object) {
    if (depth_ >= limits::nesting) {
      throw PastLimit(fmt::format("JSON nested deeper than the limit of {}", limits::nesting));
    }
    if (depth_ == count_of(open_)) open_.emplace_back();
    open_[depth_++].is_object = is_object;
    return true;
  }
  bool close() {
    Container& inner = open_[--depth_];
    return put(inner.is_object ? take_all(inner.members) : take_all(inner.items));
  }

  std::string_view text_;
  std::vector<Container> open_;  // by depth; kept for their storage
  int depth_ = 0;
  Allowance values_{limits::values, "values in one JSON file"};
  Json result_;
};

std::string dump_text(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

std::string dump_scalar(const Json& value, Spelling spelling) {
  if (const auto* flag = value.get<bool>()) return *flag ? "true" : "false";
  if (const auto* whole = value.get<std::int64_t>()) return std::to_string(*whole);
  if (const auto* text = value.get<std::string>()) return dump_text(*text);
  if (const auto* text = value.get<Message>()) return dump_text(text->worded(spelling));
  const auto* real = value.get<double>();
  return real && std::isfinite(*real) ? fmt::format("{}", *real) : "null";
}

bool is_container(const Json& value) {
  return value.get<Json::Array>() || value.get<Json::Object>() || value.get<Json::Rows>();
}

// Writes a container, with `before` ahead of the first item, `between` ahead of the others and
// `after` behind the last. It stops at the first item that `write` gives up on.
template <typename Write>
bool append_items(std::string& out, const Json& container, std::string_view before,
                  std::string_view between, std::string_view after, Write write) {
  const auto* items = container.get<Json::Array>();
  const auto* members = container.get<Json::Object>();
  (out += items ? '[' : '{') += before;
  for (std::size_t i = 0; i < (items ? items->size() : members->size()); ++i) {
    if (i > 0) out += between;
    if (members) (out += dump_text((*members)[i].first)) += ": ";
    if (!write(items ? (*items)[i] : (*members)[i].second)) return false;
  }
  (out += after) += items ? ']' : '}';
  return true;
}

// False, with part of the value written, if `out` would pass the size `most`.
bool append_on_one_line(std::string& out, const Json& value, std::size_t most, Spelling spelling) {
  if (value.get<Json::Rows>()) return false;
  const auto write = [&](const Json& item) {
    return append_on_one_line(out, item, most, spelling);
  };
  if (!is_container(value)) out += dump_scalar(value, spelling);
  return (!is_container(value) || append_items(out, value, "", ", ", "", write)) &&
         out.size() <= most;
}

bool is_plain_row(const Json& value) {
  const auto* items = value.get<Json::Array>();
  return items && std::ranges::none_of(*items, [](const Json& item) {
           const std::string* text =
               item.get<Message>() ? item.get<Message>() : item.get<std::string>();
           return is_container(item) || (text && text->size() > 24);
         });
}

void append_rows(std::string& out, const Json::Rows& rows, const std::string& indent,
                 const Json::Sink& sink) {
  constexpr std::size_t piece = 1 << 16;
  const std::string between = "," + indent + "  ";
  out += '[';
  for (std::size_t row = 0; row < rows.count; ++row) {
    out += std::string_view(between).substr(row == 0 ? 1 : 0);
    rows.append(out, row);
    if (out.size() < piece) continue;
    sink(out);
    out.clear();
  }
  out += rows.count == 0 ? "]" : indent + "]";
}

// Only rows hand what is written so far to the sink.
void append_value(std::string& out, const Json& value, std::size_t depth, Spelling spelling,
                  const Json::Sink& sink) {
  constexpr std::size_t longest_line = 121;
  const std::size_t start = out.size();
  const bool plain = !is_container(value) || is_plain_row(value);
  if ((plain || depth > 0) &&
      append_on_one_line(out, value, plain ? SIZE_MAX : start + longest_line, spelling)) {
    return;
  }
  out.resize(start);
  const std::string indent = "\n" + std::string(2 * depth, ' ');
  if (const auto* rows = value.get<Json::Rows>()) return append_rows(out, *rows, indent, sink);
  append_items(out, value, indent + "  ", "," + indent + "  ", indent, [&](const Json& item) {
    append_value(out, item, depth + 1, spelling, sink);
    return true;
  });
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
Json::Json(Message text) : value_(std::move(text)) {}
Json::Json(Array items) : value_(std::move(items)) {}
Json::Json(Object members) : value_(std::move(members)) {}
Json::Json(Rows rows) : value_(std::move(rows)) {}

Json Json::text_or_null(std::string text) { return text.empty() ? Json() : Json(std::move(text)); }

Json Json::parse(std::string_view text) {
  Builder builder(text);
  nlohmann::json::sax_parse(text, &builder);
  return builder.take();
}

std::string Json::dump(Spelling spelling) const {
  std::string text;
  dump_to([&](std::string_view piece) { text += piece; }, spelling);
  return text;
}

void Json::dump_to(const Sink& sink, Spelling spelling) const {
  std::string rest;
  append_value(rest, *this, 0, spelling, sink);
  sink(rest += '\n');
}

Json& Json::add(std::string key, Json value) {
  std::get<Object>(value_).emplace_back(std::move(key), std::move(value));
  return *this;
}

Json& Json::push(Json item) {
  std::get<Array>(value_).push_back(std::move(item));
  return *this;
}

}  // namespace gputopo
