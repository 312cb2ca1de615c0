// NumPy arrays as tensors, and back.
#pragma once

#include <fusecl/graph.h>

#include "frontends/python/binding.h"

namespace fusecl::python {

using ArrayLike = Hinted<"numpy.typing.ArrayLike">;
using Array = Hinted<"numpy.typing.NDArray[typing.Any]">;
using DTypeLike = Hinted<"numpy.typing.DTypeLike">;
using DType = Hinted<"numpy.dtype[typing.Any]">;
/// One array for each port: by name, in order, or alone.
using Arrays = Hinted<
    "collections.abc.Mapping[str, numpy.typing.ArrayLike] | collections.abc.Sequence[numpy.typing.ArrayLike] | "
    "numpy.typing.ArrayLike">;

/// Throws `UnsupportedError` for a type that fusecl lacks.
DataType to_data_type(const DTypeLike& dtype);
DType to_dtype(DataType data_type);

/// The elements of `array`, converted as those of a .npy file are: to `wanted`, or else to the nearest type. The
/// result may share the array's memory, so it is only to be read, and to be cloned if it is kept.
Tensor to_tensor(nb::handle array, const TensorType* wanted = nullptr);
/// `to_tensor` for each of `ports`, which messages call by `kind`.
std::vector<Tensor> to_tensors(const Arrays& arrays, const std::vector<Port>& ports, std::string_view kind = "input");

/// An array that shares the elements of `tensor`, and keeps them alive.
Array to_array(Tensor tensor);
std::vector<Array> to_arrays(std::vector<Tensor> tensors);

}  // namespace fusecl::python
