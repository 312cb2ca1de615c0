// From the options of convolutions and pools to the IR's windows.
#pragma once

#include <fusecl/ops.h>

#include "graph/ops/products.h"

namespace fusecl {

/// The number of spatial axes of the picture `x`. Throws unless there are one to three.
int spatial_rank(const Value& x);

/// The list `option` with one entry for each of `count` spatial axes, each at least `least`, which is also the default.
Shape for_each_spatial_axis(const Shape& option, std::string_view name, int count, int64_t least);

/// The window that `options` slide over the picture `x`.
ir::Window make_window(const Value& x, const PoolOptions& options);
/// The same for a convolution with `weights` [outputs, window..., channels / groups].
ir::Window make_window(const Value& x, const Value& weights, const ConvOptions& options);

/// How many cells of each window lie inside a picture of shape `picture`, as i32 that broadcast against the pooled
/// picture. An axis along which the count does not vary has size 1, and a count that never varies is a scalar.
Tensor window_cell_counts(const Shape& picture, const ir::Window& window);

/// The sum of each window of the floats `x`, divided by `counts`.
Value window_mean(const Value& x, const ir::Window& window, const Tensor& counts);

struct LocalResponseOptions {
  /// The neighbours along the axis, among which an element counts itself. An even number has one more behind it.
  int64_t size = 1;
  double alpha = 1;
  double beta = 1;
  double bias = 0;
};

/// x / (bias + alpha * the sum of the squares of its neighbours along `axis`) ^ beta, computed in f32.
Value normalize_local_response(const Value& x, int axis, const LocalResponseOptions& options);

}  // namespace fusecl
