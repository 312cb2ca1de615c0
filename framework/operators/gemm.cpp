#include <fusecl/gemm.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "framework/operators/epilogue.h"
#include "framework/operators/matrix.h"
#include "graph/api/append.h"
#include "utils/fail.h"

namespace fusecl::operators {
namespace {

/// A texel of floats, or a word of 8-bit integers.
constexpr int64_t kBlockDepth = 4;

void check_shapes(const GemmDescription& gemm) {
  const Matrix& lhs = gemm.lhs;
  const Matrix& rhs = gemm.rhs;
  if (rhs.rows != lhs.columns || (rhs.batch != 1 && rhs.batch != lhs.batch)) {
    fail("rhs: {} does not fit the lhs {}: it needs {} rows, and a batch of 1 or the lhs's", to_string(rhs),
         to_string(lhs), lhs.columns);
  }
  const Shape shape{lhs.batch, lhs.rows, rhs.columns};
  if (shape_of(gemm.dst) != shape)
    fail("dst: {} has not the product's shape, {}", to_string(gemm.dst), fusecl::to_string(shape));
  if (!gemm.bias) return;
  const Shape bias = shape_of(*gemm.bias);
  if (bias != Shape{1, 1, shape[2]} && bias != Shape{1, shape[1], shape[2]} && bias != shape) {
    fail("bias: {} is neither one row, one matrix, nor one matrix for each item of {}", to_string(*gemm.bias),
         fusecl::to_string(shape));
  }
}

void check_blocks(const GemmDescription& gemm) {
  const std::optional<Blocks>& lhs = gemm.lhs.blocks;
  const std::optional<Blocks>& rhs = gemm.rhs.blocks;
  if (lhs && lhs->side != Side::lhs) fail("lhs: it is reshaped as a right operand");
  if (rhs && rhs->side != Side::rhs) fail("rhs: it is reshaped as a left operand");
  if (lhs && !rhs) fail("rhs: a reshaped lhs needs a reshaped rhs");
  if (lhs && rhs && lhs->columns != rhs->rows)
    fail("the reshaped operands do not match: K0 is {} in lhs and {} in rhs", lhs->columns, rhs->rows);
}

void check_float(const GemmDescription& gemm, const DeviceInfo& device) {
  const DataType type = gemm.lhs.data_type;
  expect_type(gemm.rhs, "rhs", type);
  expect_type(gemm.dst, "dst", type);
  if (!std::isfinite(gemm.alpha) || !std::isfinite(gemm.beta)) fail("alpha and beta must be finite");
  if (gemm.lhs_zero_point != 0 || gemm.rhs_zero_point != 0 || gemm.requantization)
    fail("zero points and requantization are for 8-bit operands");
  if (gemm.accumulate_in_f16 && !device.has_half_arithmetic)
    fail<UnsupportedError>("accumulate_in_f16: {} has no half arithmetic", device.name);
}

void check_integer(const GemmDescription& gemm) {
  if (!is_8_bit_integer(gemm.lhs.data_type)) fail("lhs: {} is not f32, f16, u8 or i8", to_string(gemm.lhs));
  if (!is_8_bit_integer(gemm.rhs.data_type)) expect_type(gemm.rhs, "rhs", gemm.lhs.data_type);
  if (!gemm.requantization && gemm.dst.data_type != DataType::i32)
    fail("dst: it must be i32 without a requantization, but is {}", to_string(gemm.dst));
  if (gemm.alpha != 1 || gemm.beta != 1 || gemm.activation.kind != Activation::Kind::identity ||
      !gemm.post_ops.empty()) {
    fail("alpha, beta, the activation and post-ops are for floats; an 8-bit product has its requantization");
  }
}

ir::ImageShape image_of(const Matrix& rhs, const DeviceInfo& device) {
  const auto is_texels = [](int64_t size) { return size == 4 || size == 8 || size == 16; };
  if (!rhs.blocks) fail("rhs must be reshaped");
  if (!is_float(rhs.data_type)) fail<UnsupportedError>("rhs must be f32 or f16");
  if (!is_texels(rhs.blocks->rows) || !is_texels(rhs.blocks->columns))
    fail("K0 and N0 must be 4, 8 or 16, not {} and {}", rhs.blocks->rows, rhs.blocks->columns);
  const Shape stored = rhs.reshaped_shape();
  if (rhs.offset != 0 || stored[2] % 4 != 0) fail("rhs must have no offset, and rows of whole texels");
  const ir::ImageShape image{rhs.data_type, stored[2] / 4, stored[0] * stored[1]};
  if (!device.has_images) fail<UnsupportedError>("{} has no images", device.name);
  if (image.width > device.max_image_width || image.height > device.max_image_height) {
    fail<UnsupportedError>("{} x {} texels are past the device's limit of {} x {}", image.width, image.height,
                           device.max_image_width, device.max_image_height);
  }
  return image;
}

kernels::Target target_for(const Device& device, const GemmDescription& gemm) {
  if (gemm.rhs_in_image && gemm.kernels.value_or(KernelClass::mobile) != KernelClass::mobile)
    fail("rhs_in_image: only the mobile kernels read images");
  kernels::Target target =
      make_target(device, {.kernels = gemm.rhs_in_image ? KernelClass::mobile : gemm.kernels, .tuning = gemm.tuning});
  target.sums_in_half = gemm.accumulate_in_f16;
  return target;
}

/// The cheapest register tile whose vectors do not straddle the blocks of the reshaped `rhs`, and which is one block of
/// each operand if any is. The other loops fetch any blocks through local memory, and keep their own choice.
kernels::GemmConfig config_for_blocks(kernels::Target target, const kernels::GemmProblem& problem,
                                      const GemmDescription& gemm, const Blocks& rhs) {
  const kernels::GemmConfig usual = kernels::choose_gemm_config(target, problem);
  // Integers are packed in each run, unless their blocks consist of words.
  const bool is_packed = problem.is_integer && !(rhs.transpose && rhs.rows == kBlockDepth);
  if (usual.loop != kernels::GemmLoop::registers || is_packed) return usual;
  const auto misfit = [&](const kernels::GemmConfig& config) {
    return std::pair(config.tile_n() != rhs.columns, gemm.lhs.blocks && config.tile_m != gemm.lhs.blocks->rows);
  };
  if (misfit(usual) == std::pair(false, false)) return usual;
  const auto side_by_side = static_cast<uint64_t>(rhs.columns * (rhs.interleave && !rhs.transpose ? rhs.per_row : 1));
  target.device.vector_width = std::min(target.device.vector_width, 1 << std::countr_zero(side_by_side));
  std::vector<kernels::GemmConfig> configs = kernels::gemm_candidates(target, problem);
  std::erase_if(configs, [](const kernels::GemmConfig& config) { return config.loop != kernels::GemmLoop::registers; });
  // A tile of one vector would leave a CPU waiting for its sums.
  return target.is_cpu() && rhs.columns < 2 * int64_t{configs.front().width} ? configs.front()
                                                                             : std::ranges::min(configs, {}, misfit);
}

OperatorGraph graph_of(const GemmDescription& gemm, const DeviceInfo& device) {
  const DataType type = gemm.lhs.data_type;
  const ir::PortLayout lhs = layout_of(gemm.lhs, "lhs");
  ir::PortLayout rhs = layout_of(gemm.rhs, "rhs");
  check_shapes(gemm);
  check_blocks(gemm);
  if (gemm.accumulate_in_f16 && type != DataType::f16) fail("accumulate_in_f16: the operands must be f16");
  is_float(type) ? check_float(gemm, device) : check_integer(gemm);
  if (gemm.rhs_in_image) rhs.storage.image = with_context("rhs_in_image", [&] { return image_of(gemm.rhs, device); });

  OperatorGraph graph;
  const Value left = graph.input("lhs", lhs);
  Value x = append(ir::MatMul{{gemm.lhs_zero_point, gemm.rhs_zero_point}}, {left, graph.input("rhs", rhs)});
  if (gemm.alpha != 1) x = x * gemm.alpha;
  if (gemm.bias) {
    expect_type(*gemm.bias, "bias", is_float(type) ? type : DataType::i32);
    const Value bias = graph.input("bias", plain_layout_of(*gemm.bias, "bias", x.shape()));
    if (gemm.beta != 0) x = x + (gemm.beta == 1 ? bias : bias * gemm.beta);
  }
  x = apply_post_ops(graph, with_context("activation", [&] { return activate(x, gemm.activation); }), gemm.post_ops,
                     type);
  if (gemm.requantization) x = requantize(x, *gemm.requantization, gemm.dst.data_type);
  graph.output("dst", x, plain_layout_of(gemm.dst, "dst", x.shape()));
  return graph;
}

Plan plan_gemm(kernels::Target target, const GemmDescription& gemm) {
  if (gemm.rhs.blocks) {
    target.tuned_gemm = [&gemm, usual = target](const kernels::GemmProblem& problem) {
      return config_for_blocks(usual, problem, gemm, *gemm.rhs.blocks);
    };
  }
  return graph_of(gemm, target.device).plan(target);
}

}  // namespace

Status Gemm::validate(const Device& device, const GemmDescription& description) {
  return status_of([&] { plan_gemm(target_for(device, description), description); });
}

Gemm Gemm::configure(const Device& device, const GemmDescription& description) {
  return Gemm(std::make_unique<State>(plan_gemm(target_for(device, description), description), device));
}

Blocks Gemm::suggest_blocks(const Device& device, const GemmDescription& description, Side side) {
  const kernels::Target usual = target_for(device, description);
  kernels::GemmConfig config;
  kernels::Target watched = usual;
  watched.tuned_gemm = [&](const kernels::GemmProblem& problem) {
    return config = kernels::choose_gemm_config(usual, problem);
  };
  GemmDescription native = description;
  native.lhs.blocks = native.rhs.blocks = std::nullopt;
  native.rhs_in_image = false;
  plan_gemm(watched, native);

  if (side == Side::lhs) return {.side = side, .rows = config.tile_m, .columns = kBlockDepth};
  const bool is_view = description.rhs_in_image && device.info().has_image_from_buffer;
  return {.side = side,
          .rows = kBlockDepth,
          .columns = config.loop == kernels::GemmLoop::registers ? config.tile_n() : config.block_n,
          .transpose = is_8_bit_integer(description.rhs.data_type),
          .row_alignment = is_view ? 4 * device.info().image_row_alignment : 1};
}

Tensor Gemm::reference(GemmDescription description, const std::vector<Tensor>& operands) {
  description.accumulate_in_f16 = description.rhs_in_image = false;
  return graph_of(description, {}).reference(operands).front().converted(description.dst.data_type);
}

bool Gemm::set_image(const Queue& queue, const Buffer& rhs) {
  return state().set_image(queue, rhs);
}

Event Gemm::run(const Queue& queue, const GemmBuffers& buffers, const std::vector<Event>& after) {
  std::vector<Buffer> all{buffers.lhs, buffers.rhs};
  if (state().has_input("bias")) {
    all.push_back(buffers.bias);
  } else if (buffers.bias) {
    fail("bias: the operator was configured without one");
  }
  const size_t operands = state().plan().graph.inputs().size() - all.size();
  if (buffers.post_operands.size() != operands)
    fail("the post-ops take {} buffers, but got {}", operands, buffers.post_operands.size());
  all.insert(all.end(), buffers.post_operands.begin(), buffers.post_operands.end());
  all.push_back(buffers.dst);
  return state().run(queue, all, after);
}

}  // namespace fusecl::operators
