// NumPy's .npy files.
#pragma once

#include <fusecl/tensor.h>

#include <filesystem>

namespace fusecl {

/// Reads an array of any format version, byte order and axis order. Types that fusecl lacks take the nearest that it
/// has: float64 becomes f32, 16-bit integers i32, and uint32 and uint64 i64. Throws `InvalidError` for a missing or
/// damaged file, and `UnsupportedError` for arrays of anything but real numbers.
Tensor load_npy(const std::filesystem::path& path);

/// Reads an array as the element type and quantization of `wanted`; the shape is the file's.
///
/// Elements of that very type are untouched. Floats round to another float type, and are real numbers to a quantized
/// one. Anything else converts only if every value is kept exactly. Throws `InvalidError` if one is not, or if the
/// meaning is in doubt: 8-bit integers for floats or for the other quantized type, or floats that look like stored
/// steps.
Tensor load_npy(const std::filesystem::path& path, const TensorType& wanted);

/// Writes the stored elements, whole or not at all. Throws `InvalidError` if the file cannot be written.
void save_npy(const std::filesystem::path& path, const Tensor& tensor);

}  // namespace fusecl
