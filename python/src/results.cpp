#include "gputopo/ops/results.hpp"

#include <nanobind/stl/tuple.h>

#include "base/sizes.hpp"
#include "bindings.hpp"
#include "gputopo/measure.hpp"

namespace gputopo::python {
namespace {

struct Report {
  std::vector<ReportInput> inputs;
  ReportOptions options;
};

// The names and numbers of a FigureStyle, as plain values, which pickle.
using StyleValues = std::tuple<std::optional<std::string>, std::optional<std::string>,
                               std::optional<std::pair<double, double>>, std::optional<double>,
                               std::optional<double>, Texts, bool>;

FigureStyle style_of(const StyleValues& values) {
  const auto& [colours, scale, range, width, height, panel_titles, bare] = values;
  FigureStyle style{.panel_titles = panel_titles, .bare = bare};
  if (colours) style.colours = enum_named("colours", *colours, Palette::greys);
  if (scale) style.scale = enum_named("scale", *scale, ValueScale::logarithmic);
  if (range) style.range = ValueRange{range->first, range->second};
  if (width) style.size = FigureSize{*width, height};
  return style;
}

std::pair<Report, Messages> make_report(
    const std::vector<Measurement>& results, const std::vector<ops::Source>& machines,
    const ops::NetworkSource& switches, const std::string& title, const std::string& caption,
    const Texts& labels, bool gibibytes, const std::string& view, const Texts& only,
    std::optional<int> nodes, const Texts& file_labels, const Texts& device_kinds,
    const std::string& diagonal, const StyleValues& style) {
  const ReportView chosen = enum_named("view", view, ReportView::hosts);
  auto [inputs, warnings, network] =
      ops::report({{results.begin(), results.end()}, machines, nodes, switches, chosen});
  return {{std::move(inputs),
           {title, caption, labels, gibibytes, chosen, only, as_argument, std::move(network),
            file_labels, device_kinds, enum_named("diagonal", diagonal, Diagonal::memory),
            style_of(style)}},
          warnings};
}

// `name` is a file's. Any other name stands for JSON.
std::pair<nb::bytes, Messages> render(const Report& report, const std::string& name) {
  const ReportFormat format = ops::report_format_of(name).value_or(ReportFormat::json);
  const Rendered rendered = long_call(render_report)(report.inputs, format, report.options);
  return {nb::bytes(rendered.content.data(), rendered.content.size()), rendered.warnings};
}

std::pair<std::vector<Measurement>, Messages> load_file_or_folder(const std::string& path) {
  Messages warnings;
  std::vector<Measurement> results = ops::load_results(path, warnings);
  return {std::move(results), std::move(warnings)};
}

Measurement parse_result(const std::string& content, const std::string& name) {
  return parse_measurement(content, name);
}

MeasureRequest make_measure_request(const std::string& backend, const Indices& gpus,
                                    const std::optional<std::string>& sizes,
                                    const std::string& method, bool parallel,
                                    std::optional<double> timeout,
                                    const std::optional<Measurement>& resume) {
  MeasureRequest request{backend, gpus, {}, method, parallel, timeout, resume};
  if (!sizes) return request;
  for (const auto size : parse_sizes(*sizes)) {
    request.sizes.push_back(static_cast<std::int64_t>(size));
  }
  return request;
}

// Gives the result, the warnings, whether copies still run, and the exception that ended the run
// early, if one did: it must not unwind through copies in flight.
nb::typed<nb::tuple, Measurement, Texts, bool, nb::object> run_measure(
    const MeasureRequest& request, const nb::typed<nb::callable, nb::object(int, int)>& progress) {
  nb::object raised = nb::none();
  Texts warnings;
  const auto in_python = [&](auto step) {
    const nb::gil_scoped_acquire held;
    try {
      if (raised.is_none()) step();
    } catch (const nb::python_error& error) {
      raised = nb::borrow(error.value());
    }
    return !raised.is_none();
  };
  const auto check_signals = [] {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  };
  const MeasureHooks hooks{
      .progress = [&](const MeasureProgress& now,
                      const Measurement&) { in_python([&] { progress(now.done, now.total); }); },
      .warn = [&](const std::string& text) { warnings.push_back(text); },
      .should_stop = [&] { return in_python(check_signals); }};
  MeasureResult result = [&] {
    const nb::gil_scoped_release released;
    return measure(request, hooks);
  }();
  return nb::make_tuple(std::move(result.measurement), warnings, result.copies_running, raised);
}

}  // namespace

void bind_results(nb::module_& core) {
  const nb::class_<Measurement> measurement(core, "Measurement");
  const nb::class_<MeasureRequest> request(core, "MeasureRequest");
  const nb::class_<Report> report(core, "Report");
  core.def("load_measurement", long_call(load_measurement));
  core.def("load_results", long_call(load_file_or_folder));
  core.def("parse_measurement", long_call(parse_result));
  core.def("measurement_text",
           [](const Measurement& measurement) { return measurement_text(measurement); });
  core.def("own_topology", [](const Measurement& result) { return result.topology; });
  core.def("measure_request", make_measure_request);
  core.def("measure", run_measure);
  core.def("report", make_report);
  core.def("default_report", [](const Measurement& result) { return Report{{{result, {}}}, {}}; });
  core.def("is_drawn",
           [](const std::string& name) { return ops::report_format_of(name).has_value(); });
  core.def("render", render);
}

}  // namespace gputopo::python
