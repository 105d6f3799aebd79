#include <utility>

#include "base/text.hpp"
#include "formats/infiniband/subnet.hpp"
#include "gputopo/error.hpp"

namespace gputopo {

std::optional<std::uint64_t> parse_guid(std::string_view word) {
  constexpr std::size_t digits_of_guid = 16;
  const bool marked =
      word.starts_with("0x") || (word.size() > 2 && word[1] == '-' && is_one_of(word[0], "HSR"));
  std::string digits(word.substr(marked ? 2 : 0));
  std::erase(digits, ':');
  if (digits.size() != digits_of_guid && !word.starts_with("0x")) return std::nullopt;
  return parse_unsigned(digits, 16);
}

GuidNames read_guid_names(std::string_view text) {
  GuidNames names;
  bool may_be_heading = true;
  for_each_ib_line(text, [&](std::string_view line) {
    if (line.empty() || line.starts_with('#')) return;
    std::optional<std::uint64_t> guid;
    std::vector<std::string> name;
    for (std::string_view word : split_words(line, " \t,;\"'")) {
      if (word.starts_with('#')) break;
      if (word.ends_with(':')) word.remove_suffix(1);  // as pdsh and clush print a host
      if (!guid && (guid = parse_guid(word))) continue;
      if (!word.empty()) name.emplace_back(word);
    }
    if (std::exchange(may_be_heading, false) && !guid && contains(lower(line), "guid")) return;
    if (!guid || name.empty())
      throw InputError(in_quotes(line) +
                       " is not a GUID and a name, such as 0x0002c90300080e84 node1");
    const auto [entry, is_new] = names.try_emplace(*guid, join(name, " "));
    if (entry->second != join(name, " "))
      throw InputError("its GUID was named " + in_quotes(entry->second) +
                       " before; keep one of the names");
  });
  if (names.empty())
    throw InputError("it names no GUID; give lines such as 0x0002c90300080e84 node1");
  return names;
}

}  // namespace gputopo
