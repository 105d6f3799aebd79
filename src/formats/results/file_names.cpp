// The hosts and NICs that scripts write into the names of their logs.

#include "formats/results/file_names.hpp"

#include <algorithm>
#include <cctype>

#include "base/collections.hpp"
#include "base/text.hpp"
#include "model/network/host_names.hpp"

namespace gputopo {
namespace {

using NameWords = std::vector<std::string_view>;

bool is_letter(char letter) { return std::isalpha(static_cast<unsigned char>(letter)) != 0; }

// `rack2-n017` gives `rack#-n#`.
std::string shape_of(std::string_view name) {
  std::string shape;
  for (const char letter : name) {
    const bool is_digit = is_one_of(letter, decimal_digits);
    if (!is_digit || !shape.ends_with('#')) shape += is_digit ? '#' : letter;
  }
  return shape;
}

// What follows a dot is a DNS domain or an ending, unless it is part of an address.
std::string_view before_ending(std::string_view word) {
  std::size_t end = word.find('.');
  if (shape_of(word).starts_with("#.#.#.#")) {
    for (int dot = 0; dot < 3; ++dot) end = word.find('.', end + 1);
  }
  return word.substr(0, end);
}

bool is_numbered_name(std::string_view word) {
  const std::string shape = shape_of(word);
  return (contains(shape, "#") && is_letter(shape.front())) || shape == "#.#.#.#";
}

bool is_about_the_test(std::string_view word) {
  return has(split_words("ib write read send bw client server src dst from to vs round run test "
                         "rail iter rep job"),
             host_family(word));
}

// Takes names such as mlx5_0 out of the text.
std::vector<std::string> take_nics(std::string& text) {
  std::vector<std::string> nics;
  for (auto at = text.find("mlx"); at != std::string::npos; at = text.find("mlx", at + 1)) {
    if (!shape_of(text.substr(at)).starts_with("mlx#_#")) continue;
    const std::size_t end = skip_any(text, decimal_digits, text.find('_', at) + 1);
    nics.push_back(text.substr(at, end - at));
    text.replace(at, end - at, "_");
  }
  return nics;
}

// No host's name holds one of these marks.
NameWords words_of_name(std::string_view text) {
  NameWords words;
  for (std::string_view word : split_words(text, "_+:@/ ")) {
    word = before_ending(word);
    word.remove_prefix(skip_any(word, "-"));
    while (word.ends_with('-')) word.remove_suffix(1);
    if (!word.empty()) words.push_back(word);
  }
  return words;
}

// Two neighbouring pieces that differ only in their numbers. A host's name may hold hyphens, so the
// longest such pieces win, and of equals the last.
NameWords like_neighbours_in(const NameWords& words) {
  NameWords parts;
  for (const std::string_view word : words) append(parts, split_words(word, "-"));
  std::erase_if(parts, is_about_the_test);
  const auto piece = [&](int first, int count) {
    return std::string_view(parts[first].begin(), parts[first + count - 1].end());
  };
  for (int length = count_of(parts) / 2; length > 0; --length) {
    for (int first = count_of(parts) - 2 * length; first >= 0; --first) {
      const std::string_view a = piece(first, length), b = piece(first + length, length);
      const auto holds_a = [&](std::string_view word) { return contains(word, a); };
      if (a != b && is_numbered_name(a) && shape_of(a) == shape_of(b) &&
          std::ranges::any_of(words, holds_a))
        return {a, b};
    }
  }
  return {};
}

// With a comma or `to` between them, any words are hosts. Without, they must be numbered.
NameWords hosts_in_name(std::string_view text) {
  for (const std::string_view link : {",", "_to_", "-to-", "_vs_"}) {
    const auto at = text.find(link);
    if (at == std::string_view::npos) continue;
    const NameWords left = words_of_name(text.substr(0, at));
    const NameWords right = words_of_name(text.substr(at + link.size()));
    if (left.empty() || right.empty()) return {};
    const NameWords sides{left.back(), right.front()};
    const NameWords alike = like_neighbours_in(sides);
    return alike.empty() || shape_of(sides[0]) == shape_of(sides[1]) ? sides : alike;
  }
  NameWords words = words_of_name(text);
  if (NameWords alike = like_neighbours_in(words); !alike.empty()) return alike;
  std::erase_if(words, is_about_the_test);
  return words.size() == 2 && std::ranges::all_of(words, is_numbered_name) ? words : NameWords();
}

// Takes the device out of each side of `A@DEVICE,B@DEVICE`.
std::vector<std::string> take_marked_devices(std::string& text) {
  const auto sides = split(text, ',');
  if (sides.size() != 2 || !contains(text, "@")) return {};
  std::vector<std::string> hosts, devices;
  for (const std::string_view side : sides) {
    const std::size_t at = find_any(side, "@");
    hosts.emplace_back(side.substr(0, at));
    devices.emplace_back(before_ending(side.substr(std::min(at + 1, side.size()))));
  }
  text = join(hosts, ",");
  return devices;
}

std::vector<HostEnd> ends_in(std::string text) {
  constexpr std::size_t longest_name = 512;
  if (text.size() > longest_name) return {};
  std::vector<std::string> devices = take_marked_devices(text);
  if (devices.empty()) devices = take_nics(text);
  const NameWords hosts = hosts_in_name(text);
  if (hosts.empty() || hosts[0] == hosts[1]) return {};
  if (devices.empty() || devices.size() > 2) devices = {""};
  return {{std::string(hosts[0]), devices.front()}, {std::string(hosts[1]), devices.back()}};
}

}  // namespace

std::vector<HostEnd> ends_in_file_name(std::string_view path) {
  const NameWords steps = split_words(path, "/");
  if (steps.empty()) return {};
  std::vector<HostEnd> ends = ends_in(std::string(steps.back()));
  if (!ends.empty() || steps.size() < 2) return ends;
  // As in `a1_a2/client.log` and `a1/a2.log`, but two unlike names may be anything.
  ends = ends_in(std::string(steps[steps.size() - 2]) + "_" + std::string(steps.back()));
  const bool are_alike = !ends.empty() && shape_of(ends[0].host) == shape_of(ends[1].host);
  return are_alike || contains(steps[steps.size() - 2], ",") ? ends : std::vector<HostEnd>();
}

}  // namespace gputopo
