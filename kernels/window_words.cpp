#include "kernels/window_words.h"

#include <algorithm>

#include "kernels/weights.h"
#include "utils/math.h"

namespace fusecl::kernels {
namespace {

constexpr int kLanes = 16;

int weight_shift(const Job& job) {
  return shift_to_signed(job.operand_type(1).data_type);
}

}  // namespace

bool stacks_lines(const Target& target, const Job& job) {
  const auto* conv = job.anchor().as<ir::Conv>();
  if (conv == nullptr || !target.is_cpu() || target.device.integer_dot != IntegerDot::x86_vnni ||
      target.vector_width() != kLanes)
    return false;
  const TensorType& result = job.anchor().type;
  const auto is_short = [](const ir::WindowAxis& axis) {
    return axis.size <= 7 && axis.stride <= 4 && axis.dilation <= 8;
  };
  return !is_float(result.data_type) && conv->window.size() == 2 && conv->window[0].size > 1 &&
         std::ranges::all_of(conv->window, is_short) && result.shape.back() == conv->groups &&
         conv->groups % kLanes == 0 && conv->zero_points.rhs + weight_shift(job) > INT8_MIN;
}

ir::Access stacked_weights(Lowering& lowering, const Job& job) {
  const Shape& shape = job.operand_type(1).shape;
  const int64_t channels = shape[0];
  const int64_t stacks = ceil_div(shape[1], 4);
  const int64_t taps = shape[2];
  ir::Access weights = job.operand(1);
  weights.view =
      weights.view.transposed({1, 2, 0, 3})
          .with_padding({Shape(4), {4 * stacks - shape[1], 0, 0, 0}, -static_cast<double>(weight_shift(job))})
          .value();
  const ir::View bytes{{{4 * stacks, {{stacks, 4 * taps * channels}, {4, 1}}},
                        {taps, {{taps, 4 * channels}}},
                        {channels, {{channels, 4}}},
                        {}}};
  return {lowering.add_packing(weights, bytes, 4 * stacks * taps * channels, DataType::i8, weight_shift(job)).storage,
          ir::View::dense({stacks, taps, channels})};
}

void define_stacks(KernelBuilder& builder, const Job& job, const ir::Access& weights) {
  const ir::ZeroPoints zero_points = job.anchor().as<ir::Conv>()->zero_points;
  const int cell_shift = shift_to_unsigned(job.operand_type(0).data_type);
  const Shape shape = weights.view.shape();
  const Coordinates at{{"stack", shape[0]}, {"tap", shape[1]}, {"channel", shape[2]}};
  builder.define({{"STACKS_LINES", 1},
                  {"CHANNELS", shape[2]},
                  {"CELL_ZERO", zero_points.lhs + cell_shift},
                  {"WEIGHT_ZERO", zero_points.rhs + weight_shift(job)}});
  builder.define("CELL_SIGN_BITS", sign_bits(cell_shift));
  builder.define("PICTURE", "(__global const uchar*)" + builder.pointer(job.operand(0)));
  builder.add_function("Sum", "read_stacked", at, builder.read_as(DataType::i32, weights, at, kLanes));
}

}  // namespace fusecl::kernels
