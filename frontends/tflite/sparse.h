// Sparse constants.
#pragma once

#include <fusecl/tensor.h>

#include "frontends/tflite/schema_generated.h"

namespace fusecl::tflite {

/// The tensor of `type` that holds the elements `stored` where `sparsity` puts them, and zero bytes elsewhere.
Tensor densify(TensorType type, const schema::SparsityParameters& sparsity, std::span<const uint8_t> stored);

}  // namespace fusecl::tflite
