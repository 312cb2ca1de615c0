// What operators take from Python in place of a `Value`: arrays, which become constants, and numbers.
#pragma once

#include <fusecl/ops.h>

#include "frontends/python/arrays.h"

namespace fusecl::python {

using ValueLike = Hinted<"fusecl._core.Value | numpy.typing.ArrayLike">;

/// `operand` in the graph of `other`. An array takes the type of `other`, unless either is of bools or 8-bit integers.
/// None is the absent value.
Value beside(const Value& other, const ValueLike& operand);
/// Likewise, but an array keeps its type, as indices must.
Value in_graph_of(const Value& other, const ValueLike& operand);

/// The first of `operands` that is a `Value`. Throws `InvalidError` if none is.
Value first_value(const std::vector<ValueLike>& operands);

/// `beside`, but a Python number stays a number, which may also stand beside 8-bit integers.
Operand to_operand(const Value& other, const ValueLike& operand);

using BinaryOperator = Value (*)(const Operand&, const Operand&);
Value apply(BinaryOperator binary, const ValueLike& a, const ValueLike& b);

/// One number for each axis, or one for all.
using Sizes = std::variant<int64_t, Shape>;
Shape for_each_axis(const Sizes& sizes, int axes);

/// Which axes to reduce. None means all, as in NumPy.
using Axes = std::optional<OneOrMany<int>>;
ReduceOptions reduce_options(const Value& x, const Axes& axis, bool keepdims);

}  // namespace fusecl::python
