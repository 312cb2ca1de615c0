#include "kernels/patches/generator.h"

#include <fmt/core.h>

#include "kernels/gemm/gemm.h"
#include "utils/math.h"

namespace fusecl::kernels {
namespace {

constexpr int kWidth = 4;

void add_driver(KernelBuilder& builder, const Job& job, const Patches& patches) {
  const Shape& result = job.anchor().type.shape;
  const DataType type = job.operand_type(0).data_type;
  define_window(builder, window_of(job), job.operand_type(0).shape, result);
  builder.define({{"PATCH_Y", patches.height},
                  {"PATCH_X", patches.width},
                  {"CHANNELS", result.back()},
                  {"BLOCK_CHANNELS", patches.product.block_n},
                  {"CELL_PITCH", patches.cell_pitch()},
                  {"STRIPS", patches.visits(patches.strips)}});
  builder.define("Cell", vector_name(type, kWidth));
  builder.define("PADDING", literal(padding_of(job), type));
  builder.define("ZERO_POINT", zero_point_of(job));
  builder.add_member("__local void* cells");
  builder.add_member("int item, y, x, first_channel");
  builder.include("patch.cl");
}

/// To the window's loop, a patch is a small picture without padding.
void add_window(KernelBuilder& builder, const Job& job, const ir::Access& weights, const Patches& patches) {
  ir::Window window = window_of(job);
  for (ir::WindowAxis& axis : window) axis.pad_before = 0;
  define_window(builder, window, {1, cells_for(patches.height, window[0]), cells_for(patches.width, window[1])},
                {1, patches.height, patches.width});
  builder.define("PIXEL(o, plane, y, x)", "pixel_of_output(o, y, x)");
  builder.define("IS_WANTED(o, y, x)", "is_output(o, y, x)");
  add_window_loop(builder, job, "*cell_at(o, pixel, channel)", weights, patches.strips);
}

}  // namespace

Kernel generate_patches(Lowering& lowering, const Job& product, const Job& window, const ir::Access& weights,
                        const Patches& patches) {
  const Product operands = describe_product(product, lowering);
  const GemmProblem& problem = operands.problem;
  const GemmConfig& config = patches.product;
  const int64_t blocks = patches.count * ceil_div(problem.n, config.block_n);

  KernelBuilder builder = lowering.builder();
  builder.nest("", [&] { add_driver(builder, window, patches); });
  builder.nest("_of_window", [&] { add_window(builder, window, weights, patches); });
  builder.nest("_of_product", [&] {
    add_epilogue_as("value_of_pixel", builder, product, problem.n, kWidth);
    builder.define("PRODUCT_ROW(o, m)", "pixel_of_cell(o, m)");
    builder.define("IS_PRODUCT_ROW(o, m)", "is_pixel(o, m)");
    builder.define("epilogue(o, row, column, sum)", "value_of_pixel(o, pixel_of_cell(o, row), column, sum)");
    builder.define("store_result", "store_cell");
    add_gemm_loop(lowering, builder, product, operands, config, GemmSink::scratch);
  });

  KernelBuilder::Launch launch{blocks, config.group_size, patches.scratch_bytes(problem)};
  if (config.loop == GemmLoop::matrix)
    launch.placement = nvidia::estimate(lowering.target(), problem, config, patches.sequel(window)).placement;
  return std::move(builder).finish(window.anchor().is<ir::Pool>() ? "product_pool" : "product_depthwise", launch,
                                   problem.flops() + window_flops(window));
}

}  // namespace fusecl::kernels
