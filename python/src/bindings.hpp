#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <chrono>
#include <future>
#include <string>
#include <string_view>
#include <thread>

#include "base/enums.hpp"
#include "base/json.hpp"
#include "gputopo/ops/source.hpp"

namespace nanobind::detail {

/// In place of nanobind's own, since paths and files need not be UTF-8. It also takes bytes.
template <>
struct type_caster<std::string> {
  NB_TYPE_CASTER(std::string, const_name("str"))

  template <typename Flags>
  bool from_python(handle source, Flags /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    const object encoded =
        PyUnicode_Check(source.ptr())
            ? steal(PyUnicode_AsEncodedString(source.ptr(), "utf-8", "surrogateescape"))
            : borrow(source);
    char* data = nullptr;
    Py_ssize_t size = 0;
    if (!encoded.is_valid() || PyBytes_AsStringAndSize(encoded.ptr(), &data, &size) != 0) {
      PyErr_Clear();
      return false;
    }
    value.assign(data, size);
    return true;
  }

  static handle from_cpp(const std::string& text, rv_policy /*policy*/,
                         cleanup_list* /*cleanup*/) noexcept {
    return PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace");
  }
};

/// Its own spelling is Python's.
template <>
struct type_caster<gputopo::Message> : type_caster<std::string> {};

}  // namespace nanobind::detail

/// gputopo._core: handles, and functions that give the JSON that the commands print.
namespace gputopo::python {

namespace nb = nanobind;

using Texts = std::vector<std::string>;
using Indices = std::vector<int>;

/// Runs `work` on a thread of its own, and waits without the GIL. After Ctrl-C the thread is left
/// to finish unheard, so `work` must own all that it uses and touch no Python object.
template <typename Work>
auto interruptibly(Work work) {
  std::packaged_task<decltype(work())()> task(std::move(work));
  auto result = task.get_future();
  std::thread(std::move(task)).detach();
  const auto finished = [&] {
    const nb::gil_scoped_release released;
    return result.wait_for(std::chrono::milliseconds(50)) == std::future_status::ready;
  };
  while (!finished()) {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  }
  return result.get();
}

/// Binds a function of values, which then runs through `interruptibly`.
template <typename Result, typename... Values>
auto long_call(Result (*function)(Values...)) {
  return [function](std::decay_t<Values>... values) {
    return interruptibly(
        [function, ... values = std::move(values)] { return function(values...); });
  };
}

/// An operation's JSON, with what the command would print on stderr under `told`.
inline std::string with_warnings(Json result, const Messages& warnings) {
  return result.add("told", warnings).dump();
}

void bind_machines(nb::module_& core);
void bind_network(nb::module_& core);
void bind_plans(nb::module_& core);
void bind_jobs(nb::module_& core);
void bind_results(nb::module_& core);
void bind_check(nb::module_& core);

}  // namespace gputopo::python
