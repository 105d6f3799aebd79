#include "report/caption.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/collections.hpp"
#include "base/message.hpp"
#include "base/text.hpp"
#include "report/cell_story.hpp"
#include "report/heatmaps.hpp"

namespace gputopo {
namespace {

using CellTest = bool (*)(const RatedMatrix& rated, int row, int column);

bool any_cell(const Matrices& matrices, CellTest test) {
  for (const RatedMatrix* rated : matrices) {
    for (int row = 0; row < rated->rows(); ++row) {
      for (int column = 0; column < rated->columns(); ++column) {
        if (test(*rated, row, column)) return true;
      }
    }
  }
  return false;
}

bool local_copy_counted(int times, const RatedMatrix& rated, int row, int column) {
  return rated.matrix->unit == Unit::gbps && rated.is_local(row, column) &&
         rated.cell(row, column).value && rated.matrix->diagonal_counts_twice == (times == 2);
}

enum class Shown { always, with_shares, with_copy_shares, with_memory_shares };

struct KeyEntry {
  CellTest applies;
  Shown shown;
  std::string_view text;
};

// A caption explains only what the figure holds.
constexpr KeyEntry key_entries[] = {
    {[](const RatedMatrix& m, int, int) { return m.matrix->bidirectional; }, Shown::always,
     "Where both ways ran at once, the figure is for one direction."},
    {[](const RatedMatrix& m, int, int) { return m.matrix->concurrent; }, Shown::always,
     "Copies that ran at once may share links."},
    {[](const RatedMatrix& m, int r, int c) { return m.share(r, c) && !m.is_local(r, c); },
     Shown::with_shares, "A pair's peak is its weakest link's, one way."},
    {[](const RatedMatrix& m, int r, int c) { return local_copy_counted(1, m, r, c); },
     Shown::always, "A local copy's bytes count once."},
    {[](const RatedMatrix& m, int r, int c) {
       return local_copy_counted(1, m, r, c) && m.share(r, c);
     },
     Shown::with_copy_shares, "Its peak is half of the memory bandwidth."},
    {[](const RatedMatrix& m, int r, int c) { return local_copy_counted(2, m, r, c); },
     Shown::always, "This tool's local copies count twice, as read and written."},
    {[](const RatedMatrix& m, int r, int c) {
       return local_copy_counted(2, m, r, c) && m.share(r, c);
     },
     Shown::with_copy_shares, "Their peak is the whole memory bandwidth."},
    {[](const RatedMatrix& m, int r, int c) {
       return m.matrix->bidirectional && m.is_local(r, c) && m.share(r, c);
     },
     Shown::with_copy_shares, "Two local copies at once get half of that each."},
    {[](const RatedMatrix& m, int r, int c) { return m.is_local(r, c) && m.share(r, c); },
     Shown::with_memory_shares, "The diagonal is a share of the whole memory bandwidth."},
    {[](const RatedMatrix& m, int r, int c) {
       return m.may_fit_cache(r, c) && is_over_peak(m.share(r, c).value_or(0));
     },
     Shown::with_shares, "A local copy that fits a cache can pass 100%."},
    {[](const RatedMatrix& m, int r, int c) {
       const auto peak = m.peak(r, c);
       return peak && m.cell(r, c).value && peak->origin == Origin::assumed;
     },
     Shown::with_shares, "~ marks an assumed peak."},
    {[](const RatedMatrix& m, int r, int c) {
       return !m.peaks.empty() && m.matrix->unit == Unit::gbps && m.cell(r, c).value &&
              !m.peak(r, c);
     },
     Shown::with_shares, "? marks an unknown peak."},
    {[](const RatedMatrix& m, int r, int c) { return m.cell(r, c).outcome == Outcome::missing; },
     Shown::always, "A cell with no figure was not measured."},
};

bool wants_shares(const Wording& wording) {
  const ReportView view = wording.options().view;
  return view == ReportView::automatic || view == ReportView::share;
}

bool is_shown(Shown shown, const Wording& wording) {
  if (shown == Shown::always) return true;
  const bool of_memory = wording.options().diagonal == Diagonal::memory;
  return wants_shares(wording) &&
         shown != (of_memory ? Shown::with_copy_shares : Shown::with_memory_shares);
}

// One mark has two meanings.
std::string mark_key(const Matrices& drawn, const Wording& wording) {
  const auto over_peak = [](const RatedMatrix& rated, int row, int column) {
    return rated.contradicts_model(row, column);
  };
  const bool no_access = any_cell(drawn, lacked_peer_access);
  if (!wants_shares(wording) || !any_cell(drawn, over_peak)) {
    return no_access ? "A notch or * marks a pair that had no peer access." : "";
  }
  return std::string(
             "A notch or * on a share over 100% means that the model of the machine is wrong.") +
         (no_access ? " On any other, it means no peer access." : "");
}

bool lacks_peaks(const ReportInput& input, const Wording& wording) {
  return wants_shares(wording) && !topology_of(input) &&
         std::ranges::count(input.measurement.matrices, Unit::gbps, &MeasuredMatrix::unit) > 0;
}

// The settings that `measure` records are terse.
std::string setting_words(const std::string& name, const std::string& value) {
  if (name == "gpus") return (parse_int(value) ? "GPU " : "GPUs ") + value;
  if (name == "parallel") return value == "no" ? "one pair at a time" : "pairs in parallel";
  return name + " " + value;
}

std::string method_line(const ReportInput& input, const Matrices& drawn, const Wording& wording) {
  const Measurement& measurement = input.measurement;
  std::vector<std::string> methods;
  bool shares = false;
  for (const RatedMatrix* rated : drawn) {
    if (rated->input != &input) continue;
    if (!rated->matrix->method.empty()) methods.push_back(rated->matrix->method);
    shares = shares || has_shares(*rated);
  }
  std::vector<std::string> facts;
  if (!measurement.tool.empty()) facts.push_back("from " + measurement.tool);
  if (!methods.empty() && !measurement.software.contains("method")) {
    const std::string listed = join(sorted_unique(methods), ", ");
    if (facts.empty()) {
      facts.push_back("method " + listed);
    } else {
      facts.back() += " (" + listed + ")";
    }
  }
  if (!measurement.date.empty()) facts.push_back(measurement.date);
  for (const auto& [name, version] : measurement.software)
    facts.push_back(setting_words(name, version));
  if (shares && wants_shares(wording)) {
    facts.push_back(fmt::format("peaks of {} in {}", topology_of(input)->name(),
                                wording.unit_name(Unit::gbps)));
  }
  return facts.empty() ? "" : printable(wording.input_name(input) + ": " + join(facts, ", ") + ".");
}

std::string machine_words(const ReportInput& input, const Wording& wording) {
  const Topology* topology = topology_of(input);
  if (!topology || wording.inputs().size() > 1 || wording.has_file_labels())
    return wording.input_name(input);
  const auto gpus = topology->gpus();
  const bool one_model = !gpus.empty() && !gpus[0].model.empty() &&
                         std::ranges::count(gpus, gpus[0].model, &Gpu::model) == count_of(gpus);
  const std::string& name = topology->name();
  if (!one_model) return name;
  const std::string& model = gpus[0].model;
  if (lower(name) == lower(model)) return model;
  return contains(lower(name), lower(model)) ? name : name + " (" + model + ")";
}

std::string failure_warning(const ReportInput& input, const std::vector<RatedMatrix>& all,
                            const Wording& wording) {
  int failures = 0;
  std::string first;
  for (const RatedMatrix& rated : all) {
    for (int row = 0; rated.input == &input && row < rated.rows(); ++row) {
      for (int column = 0; column < rated.columns(); ++column) {
        const Outcome outcome = rated.cell(row, column).outcome;
        if (!is_failure(outcome) || ++failures > 1) continue;
        first = fmt::format("{} ({}) in {}", wording.pair(rated, row, column), name_of(outcome),
                            matrix_title(*rated.matrix));
      }
    }
  }
  if (failures == 0) return "";
  return fmt::format("{} has {} whose copy went wrong, such as {}", wording.input_name(input),
                     counted(failures, "cell"), first);
}

}  // namespace

std::string quantities_words(const std::vector<Unit>& units) {
  if (!has(units, Unit::microseconds)) return "Bandwidth";
  return has(units, Unit::gbps) ? "Bandwidth and latency" : "Latency";
}

std::string units_words(const std::vector<Unit>& units, const Wording& wording) {
  std::vector<std::string> names;
  for (const Unit unit : {Unit::gbps, Unit::microseconds}) {
    if (has(units, unit)) names.push_back(wording.unit_name(unit));
  }
  return join(names, " and ");
}

std::string default_title(const Matrices& drawn, const Wording& wording) {
  std::vector<Unit> units;
  std::vector<std::string> machines;
  for (const RatedMatrix* rated : drawn) units.push_back(rated->matrix->unit);
  for (const ReportInput& input : wording.inputs()) {
    machines.push_back(machine_words(input, wording));
    if (!input.measurement.totals.empty()) units.push_back(Unit::gbps);
    for (const Series& series : input.measurement.series) units.push_back(series.unit);
  }
  if (wording.options().view == ReportView::change)
    return "Change from " + join(machines, " to ") + ", in %";
  const std::string subject =
      machines.size() > 3 ? counted(count_of(machines), "run") : join(machines, " and ");
  const bool in_percent = wording.options().view == ReportView::share && !drawn.empty() &&
                          std::ranges::all_of(drawn, [](auto* one) { return has_shares(*one); });
  return fmt::format("{} of {}, in {}", quantities_words(units), subject,
                     in_percent ? "% of peak" : units_words(units, wording));
}

std::vector<std::string> caption_lines(const Matrices& drawn, const Wording& wording) {
  std::vector<std::string> lines;
  for (const ReportInput& input : wording.inputs()) {
    if (auto line = method_line(input, drawn, wording); !line.empty()) lines.push_back(line);
  }
  std::vector<std::string> key;
  for (const KeyEntry& entry : key_entries) {
    if (is_shown(entry.shown, wording) && any_cell(drawn, entry.applies))
      key.emplace_back(entry.text);
  }
  if (auto marks = mark_key(drawn, wording); !marks.empty()) key.push_back(std::move(marks));
  if (!key.empty()) lines.push_back(join(key, " "));
  return lines;
}

Messages report_warnings(const std::vector<RatedMatrix>& all, const Wording& wording) {
  Messages warnings = over_peak_warnings(all);
  for (const ReportInput& input : wording.inputs()) {
    const std::string& name = wording.input_name(input);
    if (lacks_peaks(input, wording)) {
      warnings.push_back(name + say(" has no topology, so values are absolute only; {} names one",
                                    Option::topology));
    }
    if (auto line = failure_warning(input, all, wording); !line.empty()) warnings.push_back(line);
    for (const Series& series : input.measurement.series) {
      if (series.wrong_bytes) warnings.push_back(name + ": " + series.name + " gave wrong bytes");
    }
  }
  return warnings;
}

}  // namespace gputopo
