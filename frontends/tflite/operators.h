// The table of operators. Each file under operators/ holds the rows of one topic.
#pragma once

#include <string_view>

#include "frontends/tflite/operation.h"

namespace fusecl::tflite {

using Translator = Results (*)(const Operation&);
/// By the names that `File::operator_name` gives.
using OperatorRows = std::vector<std::pair<std::string_view, Translator>>;

OperatorRows detection_operators();
OperatorRows elementwise_operators();
OperatorRows indexing_operators();
OperatorRows picture_operators();
OperatorRows product_operators();
OperatorRows recurrent_operators();
OperatorRows reduction_operators();
OperatorRows shape_operators();

/// `gather` where `x` and `indices` share their first `batch_axes` axes, and each item has indices of its own.
/// One that is out of range takes another item's slice.
Value gather_in_batches(const Value& x, const Value& indices, int axis, int batch_axes);

}  // namespace fusecl::tflite
