#include "frontends/python/arrays.h"

#include <nanobind/ndarray.h>

#include "frontends/ports.h"
#include "utils/npy.h"

namespace fusecl::python {
namespace {

nb::object numpy(const char* name) {
  return nb::module_::import_("numpy").attr(name);
}

std::string description_of(nb::handle dtype) {
  return nb::cast<std::string>(dtype.attr("str"));
}

/// NumPy does the work for lists, other libraries' tensors and arrays that are not dense.
NumpyArray borrow_array(nb::handle array_like) {
  // Looked up once, because this is on the path of every run. The reference outlives the interpreter.
  static nb::handle as_array;
  if (!as_array) as_array = numpy("asarray").release();
  const nb::object array = as_array(array_like, nb::none(), "C");

  Py_buffer view;
  if (PyObject_GetBuffer(array.ptr(), &view, PyBUF_C_CONTIGUOUS) != 0) throw nb::python_error();
  const std::shared_ptr<const void> owner(view.buf, [view](const void*) mutable {
    const nb::gil_scoped_acquire gil;
    PyBuffer_Release(&view);
  });
  return {description_of(array.attr("dtype")),
          Shape(view.shape, view.shape + view.ndim),
          {static_cast<const std::byte*>(view.buf), static_cast<size_t>(view.len)},
          owner};
}

std::vector<nb::object> in_order_of(const std::vector<Port>& ports, const Arrays& arrays, std::string_view kind) {
  std::vector<nb::object> ordered;
  if (nb::isinstance<nb::list>(arrays) || nb::isinstance<nb::tuple>(arrays)) {
    for (const nb::handle array : arrays) ordered.push_back(nb::borrow(array));
  } else if (nb::isinstance<nb::dict>(arrays) || nb::hasattr(arrays, "keys")) {
    const auto by_name = nb::borrow<nb::mapping>(arrays);
    for (const nb::handle key : by_name) {
      if (!has_port(ports, nb::str(key).c_str()))
        fail("there is no {} {}, only {}", kind, nb::repr(key).c_str(), quoted_names(ports));
    }
    for (const Port& port : ports) {
      const nb::object name = nb::cast(port.name);
      if (!by_name.contains(name)) fail("the {} '{}' is missing", kind, printable(port.name));
      ordered.push_back(by_name[name]);
    }
  } else {
    ordered.push_back(arrays);
  }
  if (ordered.size() != ports.size())
    fail("give one array for each {}, not {} for {}: {}", kind, ordered.size(), ports.size(), quoted_names(ports));
  return ordered;
}

nb::dlpack::dtype dlpack_type(DataType data_type) {
  using Code = nb::dlpack::dtype_code;
  Code code = is_float(data_type) ? Code::Float : Code::Int;
  if (data_type == DataType::u8) code = Code::UInt;
  if (data_type == DataType::boolean) code = Code::Bool;
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * size_of(data_type)), 1};
}

}  // namespace

DataType to_data_type(const DTypeLike& dtype) {
  const nb::object resolved = numpy("dtype")(dtype);
  const auto name = nb::cast<std::string>(resolved.attr("name"));
  const DataType nearest =
      with_context("cannot use the type " + name, [&] { return nearest_data_type(description_of(resolved)); });
  if (name != numpy_name(nearest))
    fail<UnsupportedError>("there is no {}; the nearest is {}", name, numpy_name(nearest));
  return nearest;
}

DType to_dtype(DataType data_type) {
  return DType(numpy("dtype")(numpy_name(data_type)));
}

Tensor to_tensor(nb::handle array, const TensorType* wanted) {
  const NumpyArray borrowed = borrow_array(array);
  return wanted != nullptr ? from_numpy(borrowed, *wanted)
                           : from_numpy(borrowed, {nearest_data_type(borrowed.description)});
}

std::vector<Tensor> to_tensors(const Arrays& arrays, const std::vector<Port>& ports, std::string_view kind) {
  std::vector<Tensor> tensors;
  for (const nb::object& array : in_order_of(ports, arrays, kind)) {
    const Port& port = ports[tensors.size()];
    tensors.push_back(with_context(fmt::format("cannot use the array for the {} '{}'", kind, port.name),
                                   [&] { return to_tensor(array, &port.type); }));
  }
  return tensors;
}

Array to_array(Tensor tensor) {
  auto* kept = new Tensor(std::move(tensor));
  const nb::capsule owner(kept, [](void* pointer) noexcept { delete static_cast<Tensor*>(pointer); });
  const std::vector<size_t> shape(kept->shape().begin(), kept->shape().end());
  return Array(nb::ndarray<nb::numpy>(kept->bytes().data(), shape.size(), shape.data(), owner, nullptr,
                                      dlpack_type(kept->data_type()))
                   .cast());
}

std::vector<Array> to_arrays(std::vector<Tensor> tensors) {
  std::vector<Array> arrays;
  arrays.reserve(tensors.size());
  for (Tensor& tensor : tensors) arrays.push_back(to_array(std::move(tensor)));
  return arrays;
}

}  // namespace fusecl::python
