// Pooling, resizing, and trading space for channels or for batch items.
#include <algorithm>

#include "frontends/tflite/operators.h"

namespace fusecl::tflite {
namespace {

PoolOptions window_of(const Operation& op) {
  const auto& options = op.options<schema::Pool2DOptions>();
  return {.window = {options.filter_h(), options.filter_w()},
          .stride = {options.stride_h(), options.stride_w()},
          .padding = padding_of(options.padding())};
}

Results average_pool_2d(const Operation& op) {
  const schema::Activation activation = op.options<schema::Pool2DOptions>().activation();
  if (op.is_quantized()) return quantized::average_pool(op.input(0), window_of(op), op.quantized_output(activation));
  return activate(average_pool(op.input(0), window_of(op)), activation);
}

Results max_pool_2d(const Operation& op) {
  const schema::Activation activation = op.options<schema::Pool2DOptions>().activation();
  const Value largest = max_pool(op.input(0), window_of(op));
  if (activation == schema::Activation::NONE) return largest;
  return op.is_quantized() ? quantized::quantize(largest, op.quantized_output(activation))
                           : activate(largest, activation);
}

Results l2_pool_2d(const Operation& op) {
  return activate(sqrt(average_pool(square(op.real(0)), window_of(op))),
                  op.options<schema::Pool2DOptions>().activation());
}

using Resize = Value (*)(const Value&, int64_t, int64_t, ResizeCoordinates);

template <class Options>
Value resize_with(const Operation& op, Resize resize) {
  const auto& options = op.options<Options>();
  if (options.align_corners() && options.half_pixel_centers()) {
    fail<UnsupportedError>("align_corners together with half_pixel_centers is not supported");
  }
  const Shape size = op.integers(1);
  if (size.size() != 2) fail("the size must be a height and a width");
  ResizeCoordinates coordinates = ResizeCoordinates::asymmetric;
  if (options.align_corners()) coordinates = ResizeCoordinates::align_corners;
  if (options.half_pixel_centers()) coordinates = ResizeCoordinates::half_pixel;
  return resize(op.input(0), size[0], size[1], coordinates);
}

Results bilinear(const Operation& op) {
  return resize_with<schema::ResizeBilinearOptions>(op,
                                                    op.is_quantized() ? quantized::resize_bilinear : resize_bilinear);
}

Results nearest(const Operation& op) {
  return resize_with<schema::ResizeNearestNeighborOptions>(op, resize_nearest);
}

template <class Options, Value (*rearrange)(const Value&, int64_t)>
Results in_blocks(const Operation& op) {
  return rearrange(op.input(0), op.options<Options>().block_size());
}

/// The operands of SPACE_TO_BATCH_ND and its inverse, for [batch, spatial..., channels].
struct Blocks {
  explicit Blocks(const Operation& op) : sizes(op.integers(1)), margins(op.integers(2)) {
    if (count() != op.input(0).rank() - 2 || margins.size() != 2 * sizes.size() || element_count(sizes) == 0 ||
        std::ranges::any_of(margins, [](int64_t margin) { return margin < 0; })) {
      fail("it needs a block size and two margins for each spatial axis");
    }
  }
  int count() const { return static_cast<int>(sizes.size()); }
  int64_t before(size_t axis) const { return margins[2 * axis]; }
  int64_t after(size_t axis) const { return margins[2 * axis + 1]; }

  Shape sizes;
  Shape margins;
};

/// [batch, (step, phase)..., channels] -> [(phase..., batch), step..., channels]
Results space_to_batch(const Operation& op) {
  const Blocks blocks(op);
  const Value x = op.input(0);
  PadOptions padding{.before = Shape(x.rank()), .after = Shape(x.rank())};
  Shape split{x.dim(0)};
  Shape result{x.dim(0) * element_count(blocks.sizes)};
  std::vector<int> order(2 * blocks.sizes.size() + 2);
  for (int axis = 0; axis < blocks.count(); ++axis) {
    padding.before[axis + 1] = blocks.before(axis);
    padding.after[axis + 1] = blocks.after(axis);
    result.push_back((x.dim(axis + 1) + blocks.before(axis) + blocks.after(axis)) / blocks.sizes[axis]);
    split.insert(split.end(), {result.back(), blocks.sizes[axis]});
    order[axis] = 2 * axis + 2;
    order[blocks.count() + 1 + axis] = 2 * axis + 1;
  }
  split.push_back(x.dim(-1));
  result.push_back(x.dim(-1));
  order.back() = -1;
  return reshape(transpose(reshape(pad(x, padding), split), order), result);
}

Results batch_to_space(const Operation& op) {
  const Blocks blocks(op);
  Value x = op.input(0);
  Shape merged = x.shape();
  merged[0] /= element_count(blocks.sizes);
  Shape split = blocks.sizes;
  split.insert(split.end(), merged.begin(), merged.end());
  std::vector<int> order{blocks.count()};
  for (int axis = 0; axis < blocks.count(); ++axis) {
    order.insert(order.end(), {blocks.count() + 1 + axis, axis});
    merged[axis + 1] *= blocks.sizes[axis];
  }
  order.push_back(-1);
  x = reshape(transpose(reshape(x, split), order), merged);
  for (int axis = 0; axis < blocks.count(); ++axis) {
    if (blocks.before(axis) + blocks.after(axis) > merged[axis + 1]) fail("it crops more than there is");
    x = slice(x, axis + 1, blocks.before(axis), merged[axis + 1] - blocks.after(axis));
  }
  return x;
}

}  // namespace

OperatorRows picture_operators() {
  return {
      {"AVERAGE_POOL_2D", average_pool_2d},
      {"MAX_POOL_2D", max_pool_2d},
      {"L2_POOL_2D", l2_pool_2d},
      {"RESIZE_BILINEAR", bilinear},
      {"RESIZE_NEAREST_NEIGHBOR", nearest},
      {"DEPTH_TO_SPACE", in_blocks<schema::DepthToSpaceOptions, depth_to_space>},
      {"SPACE_TO_DEPTH", in_blocks<schema::SpaceToDepthOptions, space_to_depth>},
      {"SPACE_TO_BATCH_ND", space_to_batch},
      {"BATCH_TO_SPACE_ND", batch_to_space},
  };
}

}  // namespace fusecl::tflite
