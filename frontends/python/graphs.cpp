// Graphs, their ports, and values with NumPy's operators and methods.
#include <fusecl/embed.h>

#include <functional>

#include "frontends/python/operands.h"
#include "utils/shape.h"

namespace fusecl::python {
namespace {

Quantization make_quantization(const OneOrMany<float>& scale, const Sizes& zero_point, int axis) {
  Quantization quantization{to_list(scale), {}, axis};
  for (const int64_t point : for_each_axis(zero_point, static_cast<int>(quantization.scales.size()))) {
    if (!std::in_range<int32_t>(point)) fail("the zero point {} is out of range", point);
    quantization.zero_points.push_back(static_cast<int32_t>(point));
  }
  return quantization;
}

/// Gives a class with a `TensorType` the properties of an array.
template <class T, class TypeOf>
void def_type(nb::class_<T>& bound, TypeOf type_of) {
  bound.def_prop_ro("shape", [type_of](const T& self) { return to_tuple(std::invoke(type_of, self).shape); })
      .def_prop_ro("ndim", [type_of](const T& self) { return std::invoke(type_of, self).rank(); })
      .def_prop_ro("dtype", [type_of](const T& self) { return to_dtype(std::invoke(type_of, self).data_type); })
      .def_prop_ro("quantization", [type_of](const T& self) {
        const Quantization& quantization = std::invoke(type_of, self).quantization;
        return quantization.empty() ? std::nullopt : std::optional(quantization);
      });
}

void add_ports(nb::module_& module) {
  nb::class_<Quantization>(module, "Quantization",
                           "real = scale * (stored - zero point), for a tensor or along `axis`.")
      .def(
          "__init__",
          [](Quantization* self, const OneOrMany<float>& scale, const Sizes& zero_point, int axis) {
            new (self) Quantization(make_quantization(scale, zero_point, axis));
          },
          "scale"_a, "zero_point"_a = 0, "axis"_a = 0)
      .def_ro("scales", &Quantization::scales)
      .def_ro("zero_points", &Quantization::zero_points)
      .def_ro("axis", &Quantization::axis)
      .def("__repr__", [](const Quantization& self) {
        return nb::str("Quantization({}, {}, axis={})").format(self.scales, self.zero_points, self.axis);
      });

  nb::class_<Port> port(module, "Port", "An input or an output. In a model's inputs, -1 is an open dimension.");
  def_type(port, &Port::type);
  port.def_ro("name", &Port::name)
      .def(
          "dequantize",
          [](const Port& self, const ArrayLike& array) {
            const Tensor stored = to_tensor(array, &self.type);
            if (self.type.quantization.per_axis() && stored.shape() != self.type.shape)
              fail("the array is {}, not {}", to_string(stored.type()), to_string(self.type));
            return to_array(stored.dequantized().clone());
          },
          "array"_a, "The real numbers that an array of this port stands for, as float32.")
      .def("__repr__",
           [](const Port& self) { return fmt::format("<Port '{}' {}>", printable(self.name), to_string(self.type)); });
}

/// x[index] for integers, slices, None and the ellipsis.
Value subscript(Value x,
                const Hinted<"typing.SupportsIndex | slice | types.EllipsisType | tuple[typing.Any, ...]">& index) {
  const nb::tuple parts = nb::isinstance<nb::tuple>(index) ? nb::borrow<nb::tuple>(index) : nb::make_tuple(index);
  int spare_axes = x.rank();
  for (const nb::handle part : parts) spare_axes -= part.is_none() || part.is(Py_Ellipsis) ? 0 : 1;
  if (spare_axes < 0) throw nb::index_error(("too many indices for " + to_string(x.type())).c_str());

  Shape shape;
  int axis = 0;
  for (const nb::handle part : parts) {
    if (part.is_none()) {
      shape.push_back(1);
    } else if (part.is(Py_Ellipsis)) {
      for (; spare_axes > 0; --spare_axes) shape.push_back(x.dim(axis++));
    } else if (nb::isinstance<nb::slice>(part)) {
      Py_ssize_t begin = 0;
      Py_ssize_t end = 0;
      Py_ssize_t step = 0;
      if (PySlice_Unpack(part.ptr(), &begin, &end, &step) != 0) throw nb::python_error();
      x = slice(x, axis, begin, end, step);
      shape.push_back(x.dim(axis++));
    } else {
      int64_t position = 0;
      if (PyBool_Check(part.ptr()) || !nb::try_cast(part, position))
        throw nb::type_error("a value is indexed by integers, slices, None and ...; fusecl.gather takes arrays");
      if (position < -x.dim(axis) || position >= x.dim(axis))
        throw nb::index_error(fmt::format("index {} is outside an axis of size {}", position, x.dim(axis)).c_str());
      x = slice(x, axis++, position, position == -1 ? kMaxElements : position + 1);
    }
  }
  while (axis < x.rank()) shape.push_back(x.dim(axis++));
  return shape == x.shape() ? x : reshape(x, shape);
}

/// NumPy's methods take both f(1, 2) and f((1, 2)).
template <class T>
std::vector<T> unpack_integers(const nb::args& arguments) {
  const bool is_packed = arguments.size() == 1 && nb::isinstance<nb::sequence>(arguments[0]);
  std::vector<T> integers;
  if (!nb::try_cast(is_packed ? nb::handle(arguments[0]) : nb::handle(arguments), integers))
    throw nb::type_error("expected integers, or one sequence of them");
  return integers;
}

Value transpose_or_reverse(const Value& x, std::vector<int> order) {
  if (order.empty()) std::ranges::reverse(order = all_axes(x.rank()));
  return transpose(x, std::move(order));
}

void add_arithmetic(nb::class_<Value>& value) {
  const auto forward = [&](const std::string& name, BinaryOperator binary) {
    value.def(("__" + name + "__").c_str(),
              [binary](const Value& self, const ValueLike& other) { return binary(self, to_operand(self, other)); },
              nb::is_operator());
  };
  const auto both_ways = [&](const std::string& name, BinaryOperator binary) {
    forward(name, binary);
    value.def(("__r" + name + "__").c_str(),
              [binary](const Value& self, const ValueLike& other) { return binary(to_operand(self, other), self); },
              nb::is_operator());
  };
  both_ways("add", operator+);
  both_ways("sub", operator-);
  both_ways("mul", operator*);
  both_ways("truediv", operator/);
  both_ways("floordiv", floor_divide);
  both_ways("pow", pow);
  both_ways("matmul", [](const Operand& a, const Operand& b) { return matmul(a.beside(b), b.beside(a)); });
  both_ways("and", [](const Operand& a, const Operand& b) { return logical_and(a.beside(b), b.beside(a)); });
  both_ways("or", [](const Operand& a, const Operand& b) { return logical_or(a.beside(b), b.beside(a)); });
  forward("eq", equal);
  forward("ne", not_equal);
  forward("lt", less);
  forward("le", less_equal);
  forward("gt", greater);
  forward("ge", greater_equal);
  value.def("__neg__", [](const Value& self) { return -self; })
      .def("__abs__", [](const Value& self) { return abs(self); })
      .def("__invert__", &logical_not)
      .def("__bool__", [](const Value&) -> bool {
        throw nb::type_error("a value is neither true nor false until its graph runs; choose with fusecl.select");
      });
  // With this, `array + value` comes here instead of becoming an array of values.
  value.attr("__array_ufunc__") = nb::none();
}

void add_methods(nb::class_<Value>& value) {
  const auto reduction = [&](const char* name, Value (*reduce)(const Value&, const ReduceOptions&)) {
    value.def(
        name,
        [reduce](const Value& self, const Axes& axis, bool keepdims) {
          return reduce(self, reduce_options(self, axis, keepdims));
        },
        "axis"_a = nb::none(), nb::kw_only(), "keepdims"_a = false);
  };
  reduction("sum", reduce_sum);
  reduction("mean", reduce_mean);
  reduction("prod", reduce_product);
  reduction("max", reduce_max);
  reduction("min", reduce_min);
  value.def("argmax", &arg_max, "axis"_a, nb::kw_only(), "keepdims"_a = false)
      .def("argmin", &arg_min, "axis"_a, nb::kw_only(), "keepdims"_a = false)
      .def("__getitem__", &subscript, "index"_a.none())
      .def("reshape",
           [](const Value& self, const nb::args& shape) { return reshape(self, unpack_integers<int64_t>(shape)); })
      .def("transpose", [](const Value& self,
                           const nb::args& order) { return transpose_or_reverse(self, unpack_integers<int>(order)); })
      .def_prop_ro("T", [](const Value& self) { return transpose_or_reverse(self, {}); })
      .def(
          "astype", [](const Value& self, const DTypeLike& dtype) { return cast(self, to_data_type(dtype)); },
          "dtype"_a)
      .def_prop_ro("graph", &Value::graph)
      .def("__repr__", [](const Value& self) { return "<Value " + to_string(self.type()) + ">"; });
}

}  // namespace

void add_graphs(nb::module_& module) {
  add_ports(module);
  nb::class_<Graph> graph(module, "Graph", "A network with fixed shapes.");
  nb::class_<Value> value(module, "Value", "A tensor that a graph computes.");
  def_type(value, &Value::type);
  add_arithmetic(value);
  add_methods(value);

  graph.def(nb::init<>())
      .def(
          "input",
          [](Graph& self, const std::string& name, const Shape& shape, const DTypeLike& dtype,
             const std::optional<Quantization>& quantization) {
            return self.input(name, shape, to_data_type(dtype), quantization.value_or(Quantization{}));
          },
          "name"_a, "shape"_a, "dtype"_a = "float32", "quantization"_a = nb::none(), "Declares the next input.")
      .def(
          "constant",
          [](Graph& self, const ArrayLike& array, const std::optional<Quantization>& quantization) {
            return self.constant(to_tensor(array).clone().with_quantization(quantization.value_or(Quantization{})));
          },
          "array"_a, "quantization"_a = nb::none(), "A copy of `array`. float64 becomes float32.")
      .def("output", &Graph::output, "name"_a, "value"_a, "Declares the next output.")
      .def("embed", &embed, "part"_a, "inputs"_a,
           "Appends the nodes of another graph, with `inputs` standing for its inputs, and returns its outputs.")
      .def("set_layer_name", &Graph::set_layer_name, "name"_a, "Names the nodes that are added from now on.")
      .def_prop_ro("inputs", &Graph::inputs)
      .def_prop_ro("outputs", &Graph::outputs)
      .def("__repr__",
           [](const Graph& self) { return nb::str("<Graph {} -> {}>").format(self.inputs(), self.outputs()); });
}

}  // namespace fusecl::python
