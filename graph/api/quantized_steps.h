// The steps that the quantized operators are made of. They become the kernels' epilogues, so each is left out
// wherever it would change nothing.
#pragma once

#include <fusecl/quantized.h>

namespace fusecl::quantized {

/// The scale and the zero point of an activation. Throws unless `x` has 8 bits and one of each.
Output encoding_of(const Value& x);

/// x + amount.
Value offset(const Value& x, int64_t amount);

/// The stored values of the activation `x` less its zero point, as i32.
Value centered(const Value& x);

/// The i32 `x` times real `factors`, each as a Q31 multiplier and a shift. Several factors are laid out in `shape`.
Value rescale(const Value& x, const std::vector<double>& factors, const Shape& shape);
Value rescale(const Value& x, double factor);
Value rescale_fixed(const Value& x, const std::vector<FixedPoint>& factors, const Shape& shape);

/// Clamps and narrows the i32 or float `stored`, which has the output's scale and zero point already.
Value narrow(const Value& stored, const Output& output);

/// The i32 `steps` of the output's scale as the output.
Value store(const Value& steps, const Output& output);

}  // namespace fusecl::quantized
