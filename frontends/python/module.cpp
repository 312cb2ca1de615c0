// The extension module fusecl._core, and its exceptions.
#include "frontends/python/binding.h"

namespace fusecl::python {
namespace {

template <class Exception>
nb::handle add_exception(nb::module_& module, const std::string& name, nb::handle bases, const char* doc) {
  const nb::handle type = PyErr_NewExceptionWithDoc(("fusecl._core." + name).c_str(), doc, bases.ptr(), nullptr);
  if (!type) throw nb::python_error();
  module.attr(name.c_str()) = type;
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* python_type) {
        try {
          std::rethrow_exception(thrown);
        } catch (const Exception& error) {
          // A message may quote a file, whose text need not be UTF-8 and must not command the terminal.
          PyErr_SetString(static_cast<PyObject*>(python_type), printable_lines(error.what()).c_str());
        }
      },
      type.ptr());
  return type;
}

void add_exceptions(nb::module_& module) {
  const nb::handle base = add_exception<Error>(module, "Error", PyExc_Exception, "The base of fusecl's exceptions.");
  const auto also = [&](nb::handle standard) { return nb::make_tuple(base, standard); };
  add_exception<InvalidError>(module, "InvalidError", also(PyExc_ValueError),
                              "The request is wrong: shapes that do not fit, a damaged file, an unknown option.");
  add_exception<UnsupportedError>(module, "UnsupportedError", also(PyExc_NotImplementedError),
                                  "The request is well formed, but not implemented or past a stated limit.");
  add_exception<DeviceError>(module, "DeviceError", also(PyExc_RuntimeError),
                             "There is no usable OpenCL device, or the device failed.");
}

}  // namespace
}  // namespace fusecl::python

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param): the macro's signature
  using namespace fusecl::python;
  // They would blame the user for any session that a daemon thread or a traceback still holds at exit.
  nb::set_leak_warnings(false);
  module.attr("__version__") = FUSECL_VERSION;
  add_exceptions(module);
  add_devices(module);
  add_graphs(module);
  add_operators(module);
  add_pictures(module);
  add_reports(module);
  add_sessions(module);
}
