#include <CL/cl_half.h>
#include <fusecl/tensor.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <random>

#include "utils/data_type.h"
#include "utils/fail.h"
#include "utils/memory.h"
#include "utils/shape.h"

namespace fusecl {

size_t size_of(DataType type) {
  return with_element_type(type, [](auto element) { return sizeof(element); });
}

std::string_view to_string(DataType type) {
  constexpr std::array kNames{"f32", "f16", "i8", "u8", "i32", "i64", "bool"};
  return kNames.at(static_cast<size_t>(type));
}

std::string to_string(const TensorType& type) {
  return std::string(to_string(type.data_type)) + to_string(type.shape);
}

Half::Half(float value) : bits(cl_half_from_float(value, CL_HALF_RTE)) {}

Half::operator float() const {
  return cl_half_to_float(bits);
}

Tensor::Tensor(TensorType type) : type_(std::move(type)), size_(element_count(type_.shape)) {
  const std::shared_ptr<std::byte> storage = allocate_zeros(type_.byte_size());
  elements_ = storage.get();
  owner_ = storage;
}

Tensor Tensor::wrap(TensorType type, void* elements, std::shared_ptr<const void> owner) {
  Tensor tensor;
  tensor.size_ = element_count(type.shape);
  tensor.type_ = std::move(type);
  tensor.elements_ = static_cast<std::byte*>(elements);
  tensor.owner_ = std::move(owner);
  return tensor;
}

Tensor Tensor::filled(TensorType type, double value) {
  Tensor tensor(std::move(type));
  with_element_type(tensor.data_type(),
                    [&]<class T>(T) { std::ranges::fill(tensor.data<T>(), from_double<T>(value)); });
  return tensor;
}

double Tensor::at(int64_t index) const {
  return with_element_type(data_type(), [&]<class T>(T element) {
    std::memcpy(&element, elements_ + index * sizeof(T), sizeof(T));
    return to_double(element);
  });
}

void Tensor::set(int64_t index, double value) {
  with_element_type(data_type(), [&]<class T>(T) { data<T>()[index] = from_double<T>(value); });
}

Tensor Tensor::clone() const {
  const std::shared_ptr<std::byte> storage = allocate_bytes(bytes().size());
  copy_bytes(bytes(), storage.get());
  return wrap(type_, storage.get(), storage);
}

Tensor Tensor::reshaped(Shape shape) const {
  if (element_count(shape) != size_) fail("cannot reshape {} to {}", to_string(type_), to_string(shape));
  return wrap({data_type(), std::move(shape), type_.quantization}, elements_, owner_);
}

Tensor Tensor::with_quantization(Quantization quantization) const {
  return wrap({data_type(), shape(), std::move(quantization)}, elements_, owner_);
}

Tensor Tensor::converted(DataType data_type) const {
  if (data_type == type_.data_type) return with_quantization({});
  Tensor result({data_type, shape()});
  with_element_type(type_.data_type, [&]<class From>(From) {
    with_element_type(data_type, [&]<class To>(To) {
      std::ranges::transform(data<From>(), result.data<To>().begin(),
                             [](From value) { return from_double<To>(to_double(value)); });
    });
  });
  return result;
}

Tensor Tensor::dequantized() const {
  const Quantization& quantization = type_.quantization;
  if (quantization.empty()) return converted(DataType::f32);
  Tensor result({DataType::f32, shape()});
  const int64_t run = quantization.per_axis() ? element_count(shape(), quantization.axis + 1, type_.rank()) : size_;
  float* real = result.data<float>().data();
  with_element_type(data_type(), [&]<class T>(T) {
    const T* stored = data<T>().data();
    for (int64_t first = 0; first < size_; first += run) {
      const size_t channel = first / run % quantization.scales.size();
      const double scale = quantization.scales[channel];
      const int32_t zero_point = quantization.zero_points.at(channel);
      for (int64_t index = first; index < first + run; ++index)
        real[index] = static_cast<float>(scale * (to_double(stored[index]) - zero_point));
    }
  });
  return result;
}

void Tensor::check_type(DataType requested) const {
  if (requested != data_type()) fail("a tensor of {} was read as {}", to_string(data_type()), to_string(requested));
}

void Tensor::check_size(size_t count) const {
  if (static_cast<int64_t>(count) != size_) fail("{} values cannot fill {}", count, to_string(type_));
}

Tensor random_tensor(const TensorType& type, uint32_t seed) {
  Tensor tensor(type);
  // The standard fixes this engine's output but not a distribution's, so the bits are scaled here.
  std::mt19937 bits(seed);
  with_element_type(type.data_type, [&]<class T>(T) {
    std::ranges::generate(tensor.data<T>(), [&] {
      if (is_float(type.data_type)) return from_double<T>(static_cast<double>(bits() >> 8) * 0x1p-23 - 1);
      if (!is_8_bit_integer(type.data_type)) return from_double<T>(static_cast<double>(bits() >> 31));
      return from_double<T>(static_cast<double>(bits() >> 24) - (type.data_type == DataType::i8 ? 128 : 0));
    });
  });
  return tensor;
}

}  // namespace fusecl
