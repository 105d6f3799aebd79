#include "formats/nccl_log/line.hpp"

#include "base/text.hpp"

namespace gputopo {
namespace {

constexpr bool is_decimal(char letter) { return letter >= '0' && letter <= '9'; }

// NCCL cuts a host's name at its first dot.
constexpr bool is_in_host_name(char letter) {
  return is_decimal(letter) || (letter >= 'a' && letter <= 'z') ||
         (letter >= 'A' && letter <= 'Z') || letter == '-' || letter == '_';
}

// Takes `separator`, and then the run of letters before it, off the end of the text.
std::string_view take_last_field(std::string_view& text, std::string_view separator,
                                 bool (*belongs)(char)) {
  if (!text.ends_with(separator)) return {};
  text.remove_suffix(separator.size());
  std::size_t start = text.size();
  while (start > 0 && belongs(text[start - 1])) --start;
  const std::string_view field = text.substr(start);
  text.remove_suffix(field.size());
  return field;
}

// Of text that ends in `HOST:PID:TID [DEVICE]`.
std::optional<NcclLine> header_that_ends(std::string_view text) {
  constexpr std::size_t longest_host = 255;
  if (take_last_field(text, "]", is_decimal).empty()) return std::nullopt;
  if (text.ends_with('-')) text.remove_suffix(1);  // a thread with no device
  if (take_last_field(text, " [", is_decimal).empty()) return std::nullopt;
  const auto pid = parse_int(take_last_field(text, ":", is_decimal));
  const std::string_view host = take_last_field(text, ":", is_in_host_name);
  if (!pid || host.empty() || host.size() > longest_host) return std::nullopt;
  return NcclLine{.before = text, .host = host, .pid = *pid};
}

std::optional<NcclLine> last_header(std::string_view text) {
  constexpr std::size_t longest_place = 400;  // a warning's path and function
  for (std::size_t end = text.size(); end > 0 && text.size() - end < longest_place; --end) {
    if (text[end - 1] != ']') continue;
    if (auto header = header_that_ends(text.substr(0, end))) return header;
  }
  return std::nullopt;
}

}  // namespace

std::optional<NcclLine> find_nccl_line(std::string_view text) {
  constexpr std::string_view name = "NCCL ", info = "NCCL INFO ", warning = "NCCL WARN ";
  std::size_t from = 0;
  for (auto at = text.find(name); at != std::string_view::npos; at = text.find(name, at + 1)) {
    const bool warns = text.substr(at).starts_with(warning);
    if (!warns && !text.substr(at).starts_with(info)) continue;
    if (auto line = last_header(text.substr(from, at - from))) {
      line->before = text.substr(0, from + line->before.size());
      line->warns = warns;
      line->message = text.substr(at + info.size());
      return line;
    }
    from = at;
  }
  return std::nullopt;
}

std::string_view field_after(std::string_view text, std::string_view mark, std::string_view ends) {
  const auto at = text.find(mark);
  if (at == std::string_view::npos) return {};
  text.remove_prefix(skip_any(text, " ", at + mark.size()));
  return text.substr(0, find_any(text, ends));
}

PciAddress address_of_nccl_id(std::uint64_t id) {
  return {static_cast<std::uint32_t>(id >> 20), static_cast<std::uint8_t>(id >> 12),
          static_cast<std::uint8_t>(id >> 4), static_cast<std::uint8_t>(id & 0xf)};
}

// `... hca mlx5_3`, or `NET/IB : mlx5_3:1 Got async event`.
std::string nic_in_warning(std::string_view warning) {
  constexpr std::string_view ends = " :,";
  for (const std::string_view mark : {" hca ", " on dev ", "NET/IB :", "NET/IB:"}) {
    const std::string_view name = field_after(warning, mark, ends);
    // A bare number is a GPU's, and a bare word starts a sentence.
    if (has_any_of(name, decimal_digits) && !is_made_of(name, decimal_digits)) {
      return std::string(name);
    }
  }
  return {};
}

// NCCL prints an address as `10.0.0.1<41234>`, or with a name in place of the number.
std::string address_in(std::string_view message) {
  for (auto port = message.find('<'); port != std::string_view::npos;
       port = message.find('<', port + 1)) {
    const std::size_t end = skip_any(message, decimal_digits, port + 1);
    if (end == port + 1 || !message.substr(end).starts_with('>')) continue;
    const std::size_t start = message.rfind(' ', port) + 1;
    return std::string(message.substr(start, port - start));
  }
  return {};
}

}  // namespace gputopo
