#include "report/choice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <tuple>

#include "base/collections.hpp"
#include "base/message.hpp"
#include "base/sizes.hpp"
#include "base/text.hpp"
#include "gputopo/error.hpp"

namespace gputopo {
namespace {

// Lower-case words between single spaces, with `4 MiB`, `4MiB` and `4M` spelt alike.
std::string search_form(std::string_view text) {
  std::string spaced = lower(text);
  for (char& letter : spaced) {
    const auto byte = static_cast<unsigned char>(letter);
    if (byte < 0x80 && std::isalnum(byte) == 0 && letter != '.') letter = ' ';
  }
  std::string form;
  for (const std::string_view word : split_words(spaced)) {
    const bool unit = word == "b" || (word.size() == 3 && word.ends_with("ib"));
    if (!unit || form.empty()) form += ' ';
    form += word;
  }
  return form;
}

// A comma parts phrases. Each must start at a word, so that `4 MiB` does not find `64 MiB`.
bool title_matches(std::string_view title, const std::vector<std::string>& only) {
  const std::string form = search_form(title);
  return std::ranges::any_of(only, [&](const std::string& wanted) {
    return std::ranges::all_of(split(wanted, ','), [&](std::string_view phrase) {
      return contains(form, search_form(phrase));
    });
  });
}

std::string short_list(std::vector<std::string> names, std::size_t most) {
  if (names.size() > most) {
    const std::size_t more = names.size() - most;
    names.resize(most);
    names.push_back(fmt::format("and {} more", more));
  }
  return join(names, "; ");
}

std::string with_size(std::string title, std::optional<std::int64_t> bytes) {
  if (!bytes) return title;
  const std::string size = format_size(*bytes);
  if (contains(search_form(title), search_form(size))) return title;
  return title.empty() ? size : title + ", " + size;
}

// The least is the plain test between devices, which is what most readers came for.
auto test_rank(const MeasuredMatrix& matrix) {
  return std::tuple(matrix.unit != Unit::gbps, matrix.row_kind != matrix.column_kind,
                    matrix.concurrent, matrix.rows.size() != matrix.columns.size(),
                    matrix.peer_access == false, matrix.bidirectional);
}

bool crosses_a_link(const RatedMatrix* rated) {
  for (int row = 0; row < rated->rows(); ++row) {
    for (int column = 0; column < rated->columns(); ++column) {
      if (!rated->is_local(row, column) && rated->cell(row, column).outcome != Outcome::missing)
        return true;
    }
  }
  return false;
}

Matrices largest_sizes(Matrices sizes, int most) {
  std::ranges::stable_sort(sizes, {}, [](const RatedMatrix* one) { return one->matrix->bytes; });
  if (count_of(sizes) > most) sizes.erase(sizes.begin(), sizes.end() - most);
  return sizes;
}

}  // namespace

std::string test_title(const MeasuredMatrix& matrix) {
  const std::string name = search_form(matrix.name);
  std::vector<std::string> pieces;
  if (!matrix.name.empty()) pieces.push_back(matrix.name);
  if (matrix.unit == Unit::microseconds && !contains(name, "latency")) {
    pieces.emplace_back("latency");
  }
  if (!contains(name, search_form(matrix.method))) pieces.push_back(matrix.method);
  if (matrix.bidirectional && !contains(name, "bidir") && !contains(name, "both")) {
    pieces.emplace_back("both ways");
  }
  if (matrix.peer_access == false && !contains(name, "disabled") && !contains(name, "peer")) {
    pieces.emplace_back("no peer access");
  }
  return join(pieces, ", ");
}

std::string matrix_title(const MeasuredMatrix& matrix) {
  return with_size(test_title(matrix), matrix.bytes);
}

std::string run_title(const HostRun& run) { return with_size(run.test, run.bytes); }

std::vector<ReportInput> keep_only(std::vector<ReportInput> inputs,
                                   const std::vector<std::string>& only) {
  if (only.empty()) return inputs;
  std::vector<std::string> titles;
  const auto unwanted = [&](const std::string& title, const char* implied = "") {
    add_once(titles, title);
    return !title_matches(title + implied, only);
  };
  std::size_t kept = 0;
  for (ReportInput& input : inputs) {
    Measurement& results = input.measurement;
    std::erase_if(results.matrices, [&](const MeasuredMatrix& one) {
      const bool one_way = one.unit == Unit::gbps && !one.bidirectional;
      return unwanted(matrix_title(one), one_way ? ", one way" : "");
    });
    std::erase_if(results.series, [&](const Series& one) { return unwanted(one.name); });
    std::erase_if(results.totals, [&](const Totals& one) { return unwanted(one.name); });
    std::erase_if(results.runs, [&](const HostRun& one) { return unwanted(run_title(one)); });
    kept += results.matrices.size() + results.series.size() + results.totals.size() +
            results.runs.size();
  }
  if (kept > 0) return inputs;
  throw InputError(say("{} {} matches no result; the titles are: {}", Option::only,
                       in_quotes(join(only, " or ")), short_list(titles, 8)));
}

std::vector<Matrices> group_by_test(const Matrices& matrices) {
  const auto key = [](const MeasuredMatrix& matrix) {
    return std::tuple(test_title(matrix), test_rank(matrix), matrix.row_kind);
  };
  std::vector<Matrices> groups;
  for (const RatedMatrix* one : matrices) {
    const auto group = std::ranges::find(
        groups, key(*one->matrix), [&](const Matrices& known) { return key(*known[0]->matrix); });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(one);
  }
  std::ranges::stable_sort(groups, {},
                           [](const Matrices& group) { return test_rank(*group[0]->matrix); });
  return groups;
}

Matrices main_matrices(const Matrices& matrices, int most) {
  if (count_of(matrices) <= most) return matrices;
  std::vector<Matrices> by_input;
  for (const RatedMatrix* one : matrices) {
    if (by_input.empty() || by_input.back()[0]->input != one->input) by_input.emplace_back();
    by_input.back().push_back(one);
  }
  const int each = by_input.size() == 1 ? 3 : 1;
  Matrices chosen;
  for (const Matrices& own : by_input) {
    const std::vector<Matrices> tests = group_by_test(own);
    const auto linked = std::ranges::find_if(
        tests, [](const Matrices& test) { return std::ranges::any_of(test, crosses_a_link); });
    const Matrices sizes = largest_sizes(linked == tests.end() ? tests.front() : *linked, each);
    chosen.insert(chosen.end(), sizes.begin(), sizes.end());
  }
  return chosen;
}

Message left_out_note(const Matrices& all, const Matrices& drawn) {
  std::vector<std::string> tests;
  for (const RatedMatrix* one : all) {
    if (has(drawn, one)) continue;
    const std::string test = test_title(*one->matrix);
    const bool size_alone = std::ranges::any_of(
        drawn, [&](const RatedMatrix* other) { return test_title(*other->matrix) == test; });
    add_once(tests, size_alone ? "other sizes" : test);
  }
  if (tests.empty()) return "";
  return say("{} of {} matrices are drawn; HTML and CSV hold all, and {} picks from: {}",
             drawn.size(), all.size(), Option::only, short_list(tests, 3));
}

}  // namespace gputopo
