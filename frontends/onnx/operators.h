// The table of operators. Each file under operators/ holds the rows of one topic.
#pragma once

#include "frontends/onnx/operation.h"

namespace fusecl::onnx {

/// It may leave out the last outputs, which are then refused where something reads them.
using Translator = Results (*)(const Operation&);
using OperatorRows = std::vector<std::pair<std::string_view, Translator>>;

OperatorRows elementwise_operators();
OperatorRows indexing_operators();
OperatorRows normalization_operators();
OperatorRows product_operators();
OperatorRows quantization_operators();
OperatorRows reduction_operators();
OperatorRows resize_operators();
OperatorRows shape_operators();
OperatorRows window_operators();

/// `matmul` under NumPy's rules, which take a vector on either side, and on any kind of number.
Value numpy_matmul(const Value& lhs, const Value& rhs);

/// The convolution that the attributes of `op` describe, on channels-first operands.
Value convolve(const Operation& op, const Value& x, const Value& weights, const Value& bias);

}  // namespace fusecl::onnx
