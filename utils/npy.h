// NumPy's arrays in memory. They convert by the same rules as .npy files.
#pragma once

#include <fusecl/tensor.h>

namespace fusecl {

/// How every .npy file starts.
inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

/// A dense, row-major array, whose elements `owner` keeps alive.
struct NumpyArray {
  /// NumPy's code for the element type, such as "<f4".
  std::string description;
  Shape shape;
  std::span<const std::byte> elements;
  std::shared_ptr<const void> owner;
};

/// The type that `load_npy` gives such elements. Throws `UnsupportedError` for anything but real numbers.
DataType nearest_data_type(std::string_view description);

/// As in "float32".
std::string_view numpy_name(DataType data_type);

/// `array` with the element type and quantization of `wanted`, as `load_npy` would read it. Where it can, the result
/// shares the array's elements, so it must not be written to.
Tensor from_numpy(const NumpyArray& array, const TensorType& wanted);

}  // namespace fusecl
