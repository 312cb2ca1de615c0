// Shapes, element types and tensors in host memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace fusecl {

/// Dimensions, outermost first. A scalar has none.
using Shape = std::vector<int64_t>;

/// The most elements that one tensor may have: kernels index with 32-bit integers.
inline constexpr int64_t kMaxElements = (int64_t{1} << 31) - (int64_t{1} << 24);
/// The most dimensions that one tensor may have.
inline constexpr int kMaxRank = 12;

/// The product of the dimensions. Throws if one is negative, or past `kMaxElements` or `kMaxRank`.
int64_t element_count(std::span<const int64_t> shape);
/// As in "[1, 224, 224, 3]".
std::string to_string(const Shape& shape);

enum class DataType : uint8_t { f32, f16, i8, u8, i32, i64, boolean };

size_t size_of(DataType type);              ///< The bytes of one element.
std::string_view to_string(DataType type);  ///< As in "f32" or "bool".
inline bool is_float(DataType type) {
  return type == DataType::f32 || type == DataType::f16;
}
inline bool is_8_bit_integer(DataType type) {
  return type == DataType::i8 || type == DataType::u8;
}

/// An IEEE 754 half-precision number, for storage only.
struct Half {
  Half() = default;
  /// Rounds to the nearest half, ties to even.
  explicit Half(float value);
  explicit operator float() const;  ///< Exact.

  uint16_t bits = 0;
};

/// The `DataType` of the C++ type `T`.
template <class T>
constexpr DataType data_type_of() {
  if constexpr (std::is_same_v<T, float>) return DataType::f32;
  if constexpr (std::is_same_v<T, Half>) return DataType::f16;
  if constexpr (std::is_same_v<T, int8_t>) return DataType::i8;
  if constexpr (std::is_same_v<T, uint8_t>) return DataType::u8;
  if constexpr (std::is_same_v<T, int32_t>) return DataType::i32;
  if constexpr (std::is_same_v<T, int64_t>) return DataType::i64;
  if constexpr (std::is_same_v<T, bool>) return DataType::boolean;
}

/// How integers stand for real numbers: real = scale * (stored - zero point).
/// There is one pair for the whole tensor, one for each index along `axis`, or none.
struct Quantization {
  std::vector<float> scales{};
  std::vector<int32_t> zero_points{};
  int axis = 0;

  bool empty() const { return scales.empty(); }
  bool per_axis() const { return scales.size() > 1; }
  bool operator==(const Quantization&) const = default;
};

/// Everything about a tensor but its elements.
struct TensorType {
  DataType data_type = DataType::f32;
  Shape shape{};
  Quantization quantization{};

  int rank() const { return static_cast<int>(shape.size()); }
  /// `element_count`, which here may pass `kMaxElements`: the scores of an attention are never stored.
  int64_t size() const;
  size_t byte_size() const { return static_cast<size_t>(element_count(shape)) * size_of(data_type); }
  bool operator==(const TensorType&) const = default;
};

/// As in "f32[1, 224, 224, 3]".
std::string to_string(const TensorType& type);

/// A dense, row-major array in host memory. Copies share their elements; `clone` does not.
class Tensor {
 public:
  /// An empty f32 tensor of shape [0].
  Tensor() = default;
  /// A tensor of zeros.
  explicit Tensor(TensorType type);
  /// A copy of `values`, which must have as many elements as `shape`.
  template <class T>
  Tensor(Shape shape, const std::vector<T>& values) : Tensor(TensorType{data_type_of<T>(), std::move(shape)}) {
    check_size(values.size());
    T* next = data<T>().data();
    for (const T value : values) *next++ = value;
  }
  /// A tensor over existing memory, aligned to its element size. `owner` keeps that memory alive; it may be
  /// null where the caller does.
  static Tensor wrap(TensorType type, void* elements, std::shared_ptr<const void> owner = nullptr);
  /// A tensor with every element set to `value`.
  static Tensor filled(TensorType type, double value);

  const TensorType& type() const { return type_; }
  DataType data_type() const { return type_.data_type; }
  const Shape& shape() const { return type_.shape; }
  int64_t size() const { return size_; }  ///< In elements.
  /// What keeps the elements alive, if anything.
  const std::shared_ptr<const void>& owner() const { return owner_; }

  std::span<std::byte> bytes() { return {elements_, size_ * size_of(data_type())}; }  ///< Whatever the type.
  std::span<const std::byte> bytes() const { return {elements_, size_ * size_of(data_type())}; }

  /// The elements. Throws unless they are of type `T`.
  template <class T>
  std::span<T> data() {
    check_type(data_type_of<T>());
    return {reinterpret_cast<T*>(elements_), static_cast<size_t>(size_)};
  }
  template <class T>
  std::span<const T> data() const {
    check_type(data_type_of<T>());
    return {reinterpret_cast<const T*>(elements_), static_cast<size_t>(size_)};
  }

  /// The stored value of element `index`, in row-major order, whatever the type.
  double at(int64_t index) const;
  /// Stores `value` in element `index`. Integer types truncate and saturate it, and take NaN as 0.
  void set(int64_t index, double value);

  Tensor clone() const;  ///< A tensor of the same type, with elements of its own.
  /// The same elements, shared, under another shape of the same size.
  Tensor reshaped(Shape shape) const;
  /// The same elements, shared, standing for other real numbers.
  Tensor with_quantization(Quantization quantization) const;
  /// The stored values converted as by `set`, without quantization. Shares the elements if the type is the same.
  Tensor converted(DataType data_type) const;
  /// The real numbers that the elements stand for, as f32.
  Tensor dequantized() const;

 private:
  void check_type(DataType requested) const;
  void check_size(size_t count) const;

  TensorType type_{DataType::f32, {0}};
  int64_t size_ = 0;
  std::byte* elements_ = nullptr;
  std::shared_ptr<const void> owner_;
};

/// Seeded random elements: floats uniform in [-1, 1), 8-bit integers over their whole range, and other types 0 or 1.
Tensor random_tensor(const TensorType& type, uint32_t seed);

}  // namespace fusecl
