#include "formats/results/host_runs.hpp"

#include <algorithm>
#include <cctype>

#include "base/collections.hpp"
#include "base/median.hpp"
#include "base/text.hpp"
#include "formats/csv/csv.hpp"

namespace gputopo {
namespace {

bool is_letter(char letter) { return std::isalpha(static_cast<unsigned char>(letter)) != 0; }

std::string_view stem_of(std::string_view path) {
  path.remove_prefix(path.rfind('/') + 1);
  const auto dot = path.rfind('.');
  const bool has_ending =
      dot != std::string_view::npos && std::ranges::all_of(path.substr(dot + 1), is_letter);
  return has_ending ? path.substr(0, dot) : path;
}

HostEnd end_spelt(std::string_view word) {
  const auto at = std::min(word.find('@'), word.size());
  return {std::string(word.substr(0, at)), std::string(word.substr(std::min(at + 1, word.size())))};
}

// `rack2-n017` gives `rack#-n#`.
std::string shape_of(std::string_view name) {
  std::string shape;
  for (const char letter : name) {
    const bool is_digit = is_one_of(letter, decimal_digits);
    if (!is_digit || !shape.ends_with('#')) shape += is_digit ? '#' : letter;
  }
  return shape;
}

bool could_be_hosts(std::string_view a, std::string_view b) {
  const std::string shape = shape_of(a);
  const bool is_named = is_letter(shape.front()) && contains(shape, "#");
  return (is_named || shape == "#.#.#.#") && shape == shape_of(b);
}

// Two neighbouring pieces that differ only in their numbers. A host's name may hold hyphens, so the
// longest such pieces win, and of equals the last.
std::vector<HostEnd> like_neighbours_in(std::string_view stem) {
  std::vector<std::string_view> words = split_words(stem, "_-+ ");
  // A NIC's name, such as mlx5_0, may stand between them.
  for (auto word = words.begin(); word != words.end();) {
    const bool is_nic = shape_of(*word) == "mlx#" && word + 1 != words.end();
    word = is_nic ? words.erase(word, word + 2) : word + 1;
  }
  const auto piece = [&](int first, int count) {
    return std::string_view(words[first].begin(), words[first + count - 1].end());
  };
  for (int length = count_of(words) / 2; length > 0; --length) {
    for (int first = count_of(words) - 2 * length; first >= 0; --first) {
      const std::string_view a = piece(first, length), b = piece(first + length, length);
      if (a != b && !has_any_of(a, "_+ ") && could_be_hosts(a, b))
        return {{std::string(a)}, {std::string(b)}};
    }
  }
  return {};
}

bool is_unnamed(const HostRun& run) { return run.ends.empty() || run.ends.front().host.empty(); }

void complete_ends(HostRun& run, const std::vector<HostEnd>& named) {
  if (is_unnamed(run)) {
    // A log is of one side, which the name does not tell. Both sides usually use the same rail.
    const std::string device = run.ends.empty() ? "" : run.ends.front().device;
    run.ends = {{named[0].host, device}, {named[1].host, device}};
  }
  for (HostEnd& end : run.ends) {
    const auto same = std::ranges::find(named, end.host, &HostEnd::host);
    if (same != named.end() && !same->device.empty()) end.device = same->device;
  }
}

}  // namespace

HostRun run_of_sweep(const Series& sweep, std::string test, std::vector<HostEnd> ends) {
  constexpr std::size_t sizes_judged = 3;
  HostRun run{.test = std::move(test), .ends = std::move(ends), .unit = sweep.unit};
  std::vector<double> largest;
  for (std::size_t at = sweep.bytes.size(); at-- > 0 && largest.size() < sizes_judged;) {
    if (!sweep.values[at]) continue;
    if (largest.empty()) run.bytes = sweep.bytes[at];
    largest.push_back(*sweep.values[at]);
  }
  if (sweep.wrong_bytes || largest.empty()) {
    run.outcome = sweep.wrong_bytes ? Outcome::wrong_bytes : Outcome::failed;
  } else {
    run.value = median_of(std::move(largest));
  }
  return run;
}

std::vector<HostEnd> ends_in_file_name(std::string_view path) {
  constexpr std::size_t longest_name = 255;
  const std::string_view stem = stem_of(path);
  if (stem.size() > longest_name) return {};
  const auto both = [](HostEnd a, HostEnd b) {
    const auto is_name = [](const HostEnd& end) {
      return !end.host.empty() && !has_any_of(end.host, white_space);
    };
    return is_name(a) && is_name(b) && a.host != b.host ? std::vector{std::move(a), std::move(b)}
                                                        : std::vector<HostEnd>();
  };
  if (const auto sides = split(stem, ','); sides.size() == 2)
    return both(end_spelt(sides[0]), end_spelt(sides[1]));
  for (const std::string_view link : {"_to_", "-to-", "_vs_"}) {
    const auto at = stem.find(link);
    if (at == std::string_view::npos) continue;
    const std::string_view left = stem.substr(0, at), right = stem.substr(at + link.size());
    const std::string joined = std::string(left) + "_" + std::string(right);
    if (auto ends = like_neighbours_in(joined); !ends.empty()) return ends;
    return both(end_spelt(left.substr(left.rfind('_') + 1)),
                end_spelt(right.substr(0, right.find('_'))));
  }
  return like_neighbours_in(stem);
}

void take_hosts_from_name(Measurement& result, std::string_view path) {
  const auto has_failed = [](const HostRun& run) { return run.outcome != Outcome::measured; };
  if (result.has_trouble(TroubleKind::run_failed) && result.matrices.empty() &&
      std::ranges::none_of(result.runs, has_failed)) {
    result.runs.push_back({.test = result.tool,
                           .ends = result.runs.empty() ? unnamed_pair() : result.runs.back().ends,
                           .outcome = Outcome::failed});
  }
  if (result.runs.empty()) return;
  const std::vector<HostEnd> named = ends_in_file_name(path);
  if (named.empty()) return static_cast<void>(std::erase_if(result.runs, is_unnamed));
  for (HostRun& run : result.runs) complete_ends(run, named);
}

std::optional<Measurement> result_of_unreadable(const std::string& path) {
  Measurement result{.name = path, .tool = "a pair test"};
  result.add_trouble(TroubleKind::run_failed, "its log holds no result");
  take_hosts_from_name(result, path);
  return result.runs.empty() ? std::nullopt : std::optional(std::move(result));
}

bool are_host_names(const std::vector<std::string_view>& labels) {
  std::ptrdiff_t names = 0, long_numbers = 0;
  bool padded = false, has_zero = false;
  for (const std::string_view label : labels) {
    const auto number = label_number(label);
    const std::string_view digits = label.substr(find_any(label, decimal_digits));
    if (!number) {
      const bool is_word = !label.empty() && !has_any_of(label, white_space);
      const bool is_host_memory = lower(label).starts_with("numa") ||
                                  (lower(label).starts_with("cpu") && digits.size() < 2);
      names += is_word && !is_host_memory && !parse_double(label) ? 1 : 0;
    } else if (label.starts_with('g')) {
      // GPUs are counted from 0, and a node has too few to pad their numbers to three digits.
      long_numbers += digits.size() > 2 ? 1 : 0;
      padded = padded || (digits.size() > 1 && digits.starts_with('0'));
    }
    has_zero = has_zero || number == 0;
  }
  return !labels.empty() && (2 * names > std::ssize(labels) ||
                             names + long_numbers == std::ssize(labels) || (padded && !has_zero));
}

}  // namespace gputopo
