#include "base/hostlist.hpp"

#include <fmt/format.h>

#include "base/collections.hpp"
#include "base/text.hpp"

namespace gputopo {
namespace {

constexpr std::size_t longest_host_name = 255;
constexpr std::size_t most_digits = 18;
constexpr std::string_view between_hosts = ", \t\n";

[[noreturn]] void refuse_hostlist(std::string_view item, std::string_view problem) {
  throw InputError(fmt::format("the hostlist {} {}; write it as in node[01-04,07],login",
                               in_quotes(item), problem));
}

void check_host_count(std::uint64_t count) {
  check_limit(static_cast<std::int64_t>(count), limits::network_hosts, "hosts in one hostlist");
}

// The first number of a range sets the padding.
std::vector<std::string> numbers_in_brackets(std::string_view ranges, std::string_view item) {
  std::vector<std::string> numbers;
  for (const std::string_view range : split(ranges, ',')) {
    const auto ends = split(range, '-');
    const std::string_view first = trim(ends.front()), last = trim(ends.back());
    const auto is_number = [](std::string_view text) {
      return !text.empty() && text.size() <= most_digits && is_made_of(text, decimal_digits);
    };
    if (ends.size() > 2 || !is_number(first) || !is_number(last))
      refuse_hostlist(item, "has " + in_quotes(range) + " in brackets");
    const std::uint64_t low = *parse_unsigned(first), high = *parse_unsigned(last);
    if (low > high) refuse_hostlist(item, "has a range that runs backwards");
    check_host_count(numbers.size() + high - low + 1);
    for (std::uint64_t number = low; number <= high; ++number)
      numbers.push_back(fmt::format("{:0{}}", number, first.size()));
  }
  return numbers;
}

std::vector<std::string> names_in_item(std::string_view item, Allowance& allowance) {
  std::vector<std::string> names{""};
  for (std::size_t at = 0; at < item.size();) {
    const std::size_t open = find_any(item, "[]", at), close = find_any(item, "[]", open + 1);
    const bool bracketed = open < item.size();
    if (bracketed && (item[open] != '[' || close >= item.size() || item[close] != ']'))
      refuse_hostlist(item, "has a bracket without its partner");
    const auto numbers = bracketed
                             ? numbers_in_brackets(item.substr(open + 1, close - open - 1), item)
                             : std::vector<std::string>{""};
    check_host_count(names.size() * numbers.size());
    check_limit(count_of(names.back()) + static_cast<std::int64_t>(open - at), longest_host_name,
                "bytes in a host's name");
    allowance.spend(std::ssize(names) * std::ssize(numbers));
    std::vector<std::string> longer;
    longer.reserve(names.size() * numbers.size());
    for (const std::string& name : names) {
      for (const std::string& number : numbers)
        longer.emplace_back(name).append(item.substr(at, open - at)).append(number);
    }
    names = std::move(longer);
    at = close + 1;
  }
  return names;
}

struct NumberedName {
  std::string_view stem, digits;
  std::uint64_t number = 0;

  explicit NumberedName(std::string_view name)
      : stem(name.substr(0, name.find_last_not_of(decimal_digits) + 1)),
        digits(name.substr(stem.size())) {
    // Slurm takes a longer run of digits for text.
    if (digits.size() > 9) std::tie(stem, digits) = std::pair(name, "");
    number = parse_unsigned(digits).value_or(0);
  }
};

}  // namespace

std::vector<std::string> expand_hostlist(std::string_view list, Allowance& names) {
  std::vector<std::string> all;
  for (std::size_t at = skip_any(list, between_hosts); at < list.size();) {
    std::size_t end = at;
    for (bool inside = false; end < list.size() && (inside || !is_one_of(list[end], between_hosts));
         ++end)
      inside = list[end] == '[' || (inside && list[end] != ']');
    append(all, names_in_item(list.substr(at, end - at), names));
    check_host_count(all.size());
    at = skip_any(list, between_hosts, end);
  }
  return all;
}

std::vector<std::string> expand_hostlist(std::string_view list) {
  Allowance names = hostlist_allowance();
  return expand_hostlist(list, names);
}

std::string compress_hostlist(const std::vector<std::string>& names) {
  std::vector<std::string> items;
  for (std::size_t start = 0, next = 0; start < names.size(); start = next) {
    const NumberedName lead(names[start]);
    const auto is_kin = [&](std::size_t at) {
      return at < names.size() && NumberedName(names[at]).stem == lead.stem &&
             !NumberedName(names[at]).digits.empty();
    };
    std::vector<std::string> ranges;
    while (is_kin(next)) {
      const NumberedName low(names[next++]);
      std::string high(low.digits);
      for (std::uint64_t number = low.number + 1; is_kin(next); ++number, ++next) {
        std::string following = fmt::format("{:0{}}", number, low.digits.size());
        if (NumberedName(names[next]).digits != following) break;
        high = std::move(following);
      }
      ranges.push_back(high == low.digits ? high : fmt::format("{}-{}", low.digits, high));
    }
    next = std::max(next, start + 1);
    items.push_back(next == start + 1 ? names[start]
                                      : fmt::format("{}[{}]", lead.stem, join(ranges, ",")));
  }
  return join(items, ",");
}

bool natural_less(std::string_view a, std::string_view b) {
  const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
  const auto take_number = [&](std::string_view text, std::size_t& at) {
    while (at < text.size() && text[at] == '0') ++at;
    const std::size_t start = at;
    while (at < text.size() && is_digit(text[at])) ++at;
    return std::pair(at - start, text.substr(start, at - start));
  };
  std::size_t i = 0, j = 0;
  while (i < a.size() && j < b.size()) {
    if (is_digit(a[i]) && is_digit(b[j])) {
      const auto one = take_number(a, i), other = take_number(b, j);
      if (one != other) return one < other;
    } else if (a[i++] != b[j++]) {
      return a[i - 1] < b[j - 1];
    }
  }
  return i == a.size() && j == b.size() ? a < b : i == a.size();
}

std::vector<std::string> distinct_names(std::vector<std::string> names) {
  std::ranges::sort(names, natural_less);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

std::string some_names(const std::vector<std::string>& names, int most) {
  const int more = count_of(names) - most;
  if (more <= 1) return printable(join(names, ", "));
  return printable(
      fmt::format("{} and {} more", join({names.begin(), names.begin() + most}, ", "), more));
}

}  // namespace gputopo
