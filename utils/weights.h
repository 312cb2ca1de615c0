// A model's weights stay in its mapped file, where they may lie at any address. `Tensor::bytes`, `at` and `clone` take
// that; whatever reads a constant through `Tensor::data` asks for it to be aligned first.
#pragma once

#include <fusecl/tensor.h>

#include <cstdint>

namespace fusecl {

/// `tensor` itself if it starts at a multiple of its element size, and else a copy.
inline Tensor aligned(const Tensor& tensor) {
  const auto address = reinterpret_cast<uintptr_t>(tensor.bytes().data());
  return address % size_of(tensor.data_type()) == 0 ? tensor : tensor.clone();
}

}  // namespace fusecl
