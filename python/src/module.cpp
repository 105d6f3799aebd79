#include <new>

#include "bindings.hpp"
#include "gputopo/error.hpp"
#include "gputopo/limits.hpp"
#include "gputopo/version.hpp"

namespace gputopo::python {
namespace {

void raise_as(const char* type, const Error& error) {
  const nb::object raised = nb::module_::import_("gputopo._errors").attr(type);
  PyErr_SetObject(raised.ptr(), nb::cast(std::string(error.what())).ptr());
}

void translate_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const InputError& error) {
    raise_as("InputError", error);
  } catch (const Unavailable& error) {
    raise_as("Unavailable", error);
  } catch (const Error& error) {
    raise_as("Error", error);
  } catch (const std::bad_alloc&) {
    PyErr_SetString(PyExc_MemoryError,
                    "out of memory; raise this process's memory limit, or give a smaller input");
  }
}

}  // namespace

}  // namespace gputopo::python

NB_MODULE(_core, core) {
  using namespace gputopo::python;
  // A notebook or a traceback may well hold handles until the interpreter ends.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate_error);
  core.def("version", [] { return std::string(gputopo::version()); });
  core.def("most_gpus", [] { return gputopo::limits::gpus; });
  bind_machines(core);
  bind_network(core);
  bind_jobs(core);
  bind_plans(core);
  bind_results(core);
  bind_check(core);
}
